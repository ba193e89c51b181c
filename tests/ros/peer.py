"""A camera and a listener, as another ROS node in the system's Python. It runs the exchanges pickled on its input."""

import pickle
import sys
import time
from itertools import count

import rospy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

TOPICS = {"depth": Image, "masks": Image, "overlay": Image, "clusters": String}
FIELDS = ("height", "width", "encoding", "is_bigendian", "step", "data")

heard, publishers = {}, {}
rospy.init_node("camera")
for name, kind in TOPICS.items():
    rospy.Subscriber(f"/canopy/{name}", kind, lambda message, name: heard.update({name: message}), name)


def publish(topic, fields, header):
    kind = CompressedImage if "format" in fields else Image
    if topic not in publishers:
        publishers[topic] = rospy.Publisher(topic, kind, queue_size=1)
    publishers[topic].publish(kind(header=header, **fields))


def answers(header):
    now = dict(heard)
    images = {name: message for name, message in now.items() if name != "clusters"}
    if len(now) < len(TOPICS) or f'"{header.frame_id}"' not in now["clusters"].data:
        return None
    if any((image.header.stamp, image.header.frame_id) != (header.stamp, header.frame_id) for image in images.values()):
        return None
    plain = {name: {field: getattr(image, field) for field in FIELDS} for name, image in images.items()}
    return plain | {"clusters": now["clusters"].data}


for number in count(1):
    try:
        messages = pickle.load(sys.stdin.buffer)
    except EOFError:
        break
    header, deadline = Header(stamp=rospy.Time(number, 7), frame_id=f"lens{number}"), time.monotonic() + 40
    while not (answer := answers(header)) and time.monotonic() < deadline:
        for topic, fields in messages:  # again and again, since a topic drops what comes before it is connected
            publish(topic, fields, header)
            time.sleep(0.1)
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
