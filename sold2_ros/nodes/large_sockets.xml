<?xml version="1.0" encoding="UTF-8"?>
<!-- As large_images.xml, but it asks senders for UDP. Then a frame waits in this process's socket, and not in the
     sender's shared memory, which by default is too small for it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>roomy_sockets</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_sockets" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
      </defaultUnicastLocatorList>
      <userTransports>
        <transport_id>roomy_shared_memory</transport_id>
        <transport_id>roomy_sockets</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
