"""Weather-Net: MobileNetV1 at a quarter of its width, for 128x128 pictures."""

from torch import nn

from zynnia.training.networks.layers import conv_bn

INPUT_SIZE = 128
STEM_CHANNELS = 8
# Output channels and stride of each depthwise-separable block.
BLOCKS = [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2), *[(128, 1)] * 5, (256, 2), (256, 1)]


def weather_net(classes: int = 6) -> nn.Sequential:
    layers: list[nn.Module] = [conv_bn(3, STEM_CHANNELS, 3, stride=2)]
    channels = STEM_CHANNELS
    for outputs, stride in BLOCKS:
        layers += [conv_bn(channels, channels, 3, stride, channels), conv_bn(channels, outputs, 1)]
        channels = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
