<?xml version="1.0"?>
<package format="3">
  <name>zynnia_ros</name>
  <version>0.1.0</version>
  <description>Depth, tree-cluster masks and an overlay for a camera topic, from the Zynnia engine.</description>
  <!-- catkin demands an address, and the project has none. -->
  <maintainer email="none@example.invalid">The Zynnia project</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>catkin</buildtool_depend>
  <exec_depend>rospy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
</package>
