"""Draws small timm networks that the compiler was not tuned on, and prints their names for `make bench`."""

import argparse
import random
from collections.abc import Iterator

import timm
import torch
from torch.utils.flop_counter import FlopCounterMode

FAMILIES = [
    *("byobnet", "cspnet", "densenet", "dla", "dpn", "efficientnet", "ghostnet", "hardcorenas", "hgnet", "hrnet"),
    *("inception_v3", "mobilenetv3", "regnet", "repghost", "res2net", "resnet", "rexnet", "selecsls", "senet"),
    *("vovnet", "xception"),
]
# Looked at before, with their twins.
SEEN = [
    *("*efficientnet_b0*", "*mobilenetv[234]*", "regnet?_004*", "regnety_008*", "*mnasnet*", "resnet18", "resnet50"),
    *("densenet121", "ghostnet_100", "lcnet_100", "hardcorenas_d", "tinynet_a", "repghostnet_150", "resnext26ts"),
    *("mobileone_s2", "*mixnet_l", "test_*"),
]
MOST_PARAMETERS, MOST_MACS = 13e6, 2.5e9
DENSE, GROUPED = 2, 4  # networks of each kind in a draw


def small_networks(seed: int) -> Iterator[tuple[str, bool]]:
    """In random order, each with whether it has depthwise or grouped layers."""
    published = timm.list_models(module=FAMILIES, pretrained=True)
    seen = {name for pattern in SEEN for name in timm.list_models(pattern)}
    names = sorted({name.split(".")[0] for name in published} - seen)
    random.Random(seed).shuffle(names)
    for name in names:
        with torch.device("meta"):
            model = timm.create_model(name).eval()
            if sum(weights.numel() for weights in model.parameters()) > MOST_PARAMETERS:
                continue
            with FlopCounterMode(display=False) as counter:
                model(torch.zeros(1, *timm.data.resolve_model_data_config(model)["input_size"]))
        if counter.get_total_flops() <= 2 * MOST_MACS:
            yield name, any(getattr(layer, "groups", 1) > 1 for layer in model.modules())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    wanted = {False: DENSE, True: GROUPED}
    for name, grouped in small_networks(parser.parse_args().seed):
        if wanted[grouped]:
            wanted[grouped] -= 1
            print(name)
        if not any(wanted.values()):
            break


if __name__ == "__main__":
    main()
