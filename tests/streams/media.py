"""Videos to test with, and a camera that serves one over RTSP on loopback."""

import io
import socket
import time
from contextlib import suppress
from threading import Thread

import av
import numpy as np
from PIL import Image


def scene(number, seed=0, size=(160, 120)):
    patches = np.random.default_rng([seed, number]).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.NEAREST)


def write_video(path, frames, seed=0, size=(160, 120), codec="libx264", rotation=0, **options):
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, 25, {"preset": "veryfast"} if codec == "libx264" else {})
        stream.codec_context.width, stream.codec_context.height = size
        if rotation:
            stream.set_display_rotation(rotation)
        for number in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_image(scene(number, seed, size))))
        container.mux(stream.encode())
    return path


def read_video(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_image()) for frame in container.decode(video=0)]


class Interleaved(io.RawIOBase):
    """Sends each RTP packet that FFmpeg writes down the RTSP connection."""

    def __init__(self, connection):
        self.connection = connection

    def writable(self):
        return True

    def write(self, packet):
        if not 200 <= packet[1] <= 204:  # RTCP is left out
            self.connection.sendall(b"$\0" + len(packet).to_bytes(2, "big") + bytes(packet))
        return len(packet)


class Camera:
    """Serves one client H.264 in real time, and hangs up after the last frame."""

    SDP = "v=0\r\ns=x\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\n"

    def __init__(self, frames, rate):
        self.frames, self.rate, self.sent = frames, rate, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(120)
        self.host = f"127.0.0.1:{self.listener.getsockname()[1]}"
        Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with self.listener, self.listener.accept()[0] as connection, connection.makefile("r") as lines:
            for _ in range(8):
                request = list(iter(lambda: lines.readline().strip(), ""))
                method, sequence = request[0].split()[0], next(line for line in request if line.startswith("CSeq"))
                body = self.SDP if method == "DESCRIBE" else ""
                headers = [
                    sequence,
                    "Session: 1",
                    "Transport: RTP/AVP/TCP;interleaved=0-1",
                    f"Content-Length: {len(body)}",
                ]
                connection.sendall("\r\n".join(["RTSP/1.0 200 OK", *headers, "", body]).encode())
                if method == "PLAY":
                    break
            with suppress(OSError, av.FFmpegError):
                self._play(connection)

    def _play(self, connection):
        with av.open(
            Interleaved(connection), "w", format="rtp", buffer_size=1400, options={"packetsize": "1400"}
        ) as rtp:
            stream = rtp.add_stream("libx264", self.rate, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"})
            stream.codec_context.width, stream.codec_context.height = scene(0).size
            began = time.monotonic()
            for number in range(self.frames):
                time.sleep(max(0, began + number / self.rate - time.monotonic()))
                rtp.mux(stream.encode(av.VideoFrame.from_image(scene(number))))
                self.sent += 1
