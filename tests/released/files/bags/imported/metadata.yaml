rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 1798553820379389706
  duration:
    nanoseconds: 190829763
  message_count: 76
  topics_with_message_count:
  - topic_metadata:
      name: /skills/align/spec
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /skills/align/steps
      type: skill_interfaces/msg/Step
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_0b7248a1f70b7723728262b309409f153ecc42a288adfd2104d8ea503b5409ac
    message_count: 74
  - topic_metadata:
      name: /sequencer/episodes
      type: skill_interfaces/msg/Episode
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_18c7a8f85f9cb663e2eae0530f42afaae142e2e7ad40c10d4c9b487fd821ce83
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798553820379389706
    duration:
      nanoseconds: 190829763
    message_count: 76
  custom_data:
