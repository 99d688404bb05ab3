<!-- Add to ossec.conf on the host where the forwarder writes this file in the eve format. -->
<ossec_config>
  <localfile>
    <log_format>json</log_format>
    <location>/var/log/redshank/eve.json</location>
  </localfile>
</ossec_config>
