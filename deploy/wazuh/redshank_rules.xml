<!--
  Copy to /var/ossec/etc/rules/ on the manager. Wazuh's own rule 86601 matches every EVE alert at level 3;
  these give Redshank's their levels. EVE's metadata are arrays, so their patterns have no anchors.
-->
<group name="ids,redshank,">
  <rule id="117700" level="5">
    <if_sid>86601</if_sid>
    <field name="alert.signature">^Redshank: </field>
    <description>$(alert.signature) $(alert.metadata.summary)</description>
  </rule>
  <rule id="117701" level="8">
    <if_sid>117700</if_sid>
    <field name="alert.metadata.severity">medium</field>
    <description>$(alert.signature) $(alert.metadata.summary)</description>
  </rule>
  <rule id="117702" level="12">
    <if_sid>117700</if_sid>
    <field name="alert.metadata.severity">high</field>
    <description>$(alert.signature) $(alert.metadata.summary)</description>
  </rule>
  <rule id="117703" level="14">
    <if_sid>117700</if_sid>
    <field name="alert.metadata.severity">critical</field>
    <description>$(alert.signature) $(alert.metadata.summary)</description>
  </rule>
</group>
