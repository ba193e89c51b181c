<launch>
  <arg name="image" default="/camera/color/image_raw" doc="A name that ends in /compressed is read as JPEG or PNG"/>
  <arg name="camera_depth" default="" doc="The camera's own depth, for the page"/>
  <arg name="network" default="canopy" doc="A shipped depth network, or the absolute path of a .zyn file"/>
  <arg name="on" default="golden" doc="golden, sim, board or HOST:PORT"/>
  <arg name="method" default="layer" doc="How the top layer is cut: layer or otsu"/>
  <arg name="page" default="false" doc="Serve the page of zynnia view"/>
  <arg name="host" default="127.0.0.1" doc="Any address but loopback needs ZYNNIA_TOKEN"/>
  <arg name="port" default="8080"/>

  <node pkg="zynnia_ros" type="canopy_node.py" name="canopy" output="screen" required="true">
    <remap from="image" to="$(arg image)"/>
    <remap from="camera_depth" to="$(arg camera_depth)" if="$(eval camera_depth != '')"/>
    <param name="network" value="$(arg network)" type="str"/>
    <param name="on" value="$(arg on)" type="str"/>
    <param name="method" value="$(arg method)" type="str"/>
    <param name="page" value="$(arg page)" type="bool"/>
    <param name="host" value="$(arg host)" type="str"/>
    <param name="port" value="$(arg port)" type="int"/>
  </node>
</launch>
