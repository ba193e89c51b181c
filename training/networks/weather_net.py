"""Weather-Net: MobileNetV1 at a quarter of its width, for 128x128 pictures."""

from torch import nn

INPUT_SIZE = 128
STEM_CHANNELS = 8
# Output channels and stride of each depthwise-separable block.
BLOCKS = [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2), *[(128, 1)] * 5, (256, 2), (256, 1)]


def conv_bn_relu(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def weather_net(classes: int = 6) -> nn.Sequential:
    layers: list[nn.Module] = [conv_bn_relu(3, STEM_CHANNELS, 3, stride=2)]
    channels = STEM_CHANNELS
    for outputs, stride in BLOCKS:
        layers += [conv_bn_relu(channels, channels, 3, stride, channels), conv_bn_relu(channels, outputs, 1)]
        channels = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
