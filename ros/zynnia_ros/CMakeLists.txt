cmake_minimum_required(VERSION 3.10)
project(zynnia_ros NONE)
find_package(catkin REQUIRED)
catkin_package()

# Not catkin_install_python, which would tie the node to the system's Python instead of the one that has Zynnia.
install(PROGRAMS scripts/canopy_node.py DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION})
install(DIRECTORY launch DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})
