<?xml version="1.0" encoding="UTF-8"?>
<!-- For Fast DDS 3, from Kilted on. fastdds_2.xml says the same. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <!-- Receive over UDP alone. Shared memory has locks, and a node that is frozen while it holds
         one blocks every node that writes to it, the bridge included. -->
    <participant profile_name="udp_only" is_default_profile="true">
      <rtps>
        <defaultUnicastLocatorList>
          <locator><udpv4/></locator>
        </defaultUnicastLocatorList>
        <!-- A node that misses the usual five announcements would wait 3 s for the next. -->
        <builtin><discovery_config><initialAnnouncements>
          <count>15</count>
          <period><sec>0</sec><nanosec>200000000</nanosec></period>
        </initialAnnouncements></discovery_config></builtin>
      </rtps>
    </participant>
    <!-- Notice a lost goal, result or feedback within 50 ms. The default is 3 s. -->
    <data_writer profile_name="quick_repair" is_default_profile="true">
      <times>
        <heartbeat_period><sec>0</sec><nanosec>50000000</nanosec></heartbeat_period>
      </times>
      <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    </data_writer>
  </profiles>
</dds>
