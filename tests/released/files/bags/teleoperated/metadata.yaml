rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 2671938193
  files:
  - duration:
      nanoseconds: 2671938193
    message_count: 385
    path: teleoperated.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000808061807
  message_count: 385
  relative_file_paths:
  - teleoperated.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000808061807
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 52
    topic_metadata:
      name: /cell/objects/block/pose
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: 
        RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 52
    topic_metadata:
      name: /cell/objects/target/pose
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: 
        RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 178
    topic_metadata:
      name: /cell/joint_states
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 2
    topic_metadata:
      name: /cell/teleop/active
      offered_qos_profiles: []
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: 
        RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 100
    topic_metadata:
      name: /cell/teleop/twist
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/TwistStamped
      type_description_hash: 
        RIHS01_5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64
  - message_count: 1
    topic_metadata:
      name: /cell/teleop/success
      offered_qos_profiles: []
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: 
        RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  version: 9
