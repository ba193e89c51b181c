"""Depth models from anywhere, behind one call: ours, ONNX and PyTorch files, Hugging Face's, and two baselines."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from zynnia.errors import InputError, ModelError, needing_extra
from zynnia.importer import metadata, sizes, source
from zynnia.importer.layout import looks_channels_last
from zynnia.importer.reference import Reference
from zynnia.network import SHIPPED, load
from zynnia.pictures import Preprocess, read_picture
from zynnia.tasks.depth import FORMS, depth_map
from zynnia.tasks.findings.top_layer import TopLayer
from zynnia.tasks.kinds import Depth
from zynnia.tasks.segment import resize_map
from zynnia.training.data.depth_folders import DepthExample
from zynnia.training.evaluation.depth_scores import DepthScores
from zynnia.training.evaluation.depths import darkness

PUBLISHED = {
    "midas": "Intel/dpt-large",
    "midas-hybrid": "Intel/dpt-hybrid-midas",
    "glpdepth": "vinvino02/glpn-kitti",
    "depth-anything": "depth-anything/Depth-Anything-V2-Small-hf",
}
# By Transformers' model type; Depth Anything says which of the two it is.
PUBLISHED_FORMS = {"dpt": "inverse", "glpn": "depth", "zoedepth": "depth", "relative": "inverse", "metric": "depth"}
BRIGHTNESS_WIDTH = 40  # so coarse that single leaves and their shadows average out


@dataclass(frozen=True)
class DepthModel:
    estimate: Callable[[Image.Image], np.ndarray]  # a depth map of any size, over the whole picture
    size: int = 0  # bytes of its file or weights


@dataclass(frozen=True)
class Wishes:
    """For a model that does not state these itself."""

    form: str | None = None
    input_size: Sequence[int] | None = None
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None

    def needed_form(self, name: object) -> str:
        if self.form is None:
            raise InputError(f"{name} does not say what its output is: pass --form {' or '.join(FORMS)}")
        return self.form

    def normalising(self, name: object) -> dict[str, Any]:
        if self.mean is None or self.std is None:
            raise InputError(f"{name} does not say how it takes pixels: pass --mean and --std, 0 and 1 for 0 to 1")
        return {"mean": tuple(self.mean), "std": tuple(self.std)}


def brightness(picture: Image.Image) -> np.ndarray:
    return resize_map(darkness(picture), (BRIGHTNESS_WIDTH, max(1, BRIGHTNESS_WIDTH * picture.height // picture.width)))


BASELINES = {"constant": DepthModel(lambda _: np.ones((1, 1), np.float32)), "brightness": DepthModel(brightness)}


def compiled_model(path: Path) -> DepthModel:
    if not isinstance((network := load(path)).task, Depth):
        raise InputError(f"{path.name} is not a depth network")

    def estimate(picture: Image.Image) -> np.ndarray:
        finding = network.analyse(picture)
        assert isinstance(finding, TopLayer)
        return finding.depth

    return DepthModel(estimate, path.stat().st_size)


def onnx_model(path: Path, wishes: Wishes) -> DepthModel:
    proto = source.read_onnx(path)
    stated, inputs = metadata.stated_by(path, proto), source.model_inputs(proto)
    if len(inputs) != 1 or len(declared := source.declared_shape(inputs[0])) != 4:
        raise ModelError(f"{path} does not take one batch of pictures")
    form = stated.get("task", {}).get("form") or wishes.needed_form(path)
    preprocess = metadata.preprocess_for(stated if "mean" in stated else wishes.normalising(path), proto)
    shape = sizes.shape_for_pictures(inputs[0], None if all(declared[1:]) else wishes.input_size)[1:]
    axes = (0, 1, 2) if looks_channels_last(declared) else (2, 0, 1)
    height, width, channels = (shape[axes.index(axis)] for axis in range(3))
    reference = Reference(proto)

    def estimate(picture: Image.Image) -> np.ndarray:
        values = preprocess.normalise(preprocess.pixels(picture, (channels, height, width)))
        depth = depth_map(reference.run([values.transpose(axes)])[0].squeeze(), form)
        left, top, right, bottom = preprocess.placement(picture.size, *depth.shape)
        return depth[top:bottom, left:right]

    return DepthModel(estimate, proto.ByteSize())


def weight_bytes(module: torch.nn.Module) -> int:
    return sum(tensor.nbytes for tensor in module.state_dict().values())


def module_model(module: torch.nn.Module, wishes: Wishes, name: object = "the module") -> DepthModel:
    """It takes RGB with channels first, and must be in evaluation mode."""
    form, preprocess = wishes.needed_form(name), Preprocess(**wishes.normalising(name))
    if not wishes.input_size or len(wishes.input_size) != 2:
        raise InputError(f"{name} does not say how large its pictures are: pass --input-size HEIGHTxWIDTH")
    height, width = wishes.input_size

    @torch.no_grad()
    def estimate(picture: Image.Image) -> np.ndarray:
        values = torch.from_numpy(preprocess.normalise(preprocess.pixels(picture, (3, height, width))))
        try:
            output = module(values.permute(2, 0, 1)[None].contiguous())
        except (RuntimeError, AssertionError) as error:
            raise ModelError(f"{name} fails on a picture of {height}x{width}: {error}") from error
        first, *_ = output.values() if isinstance(output, dict) else output
        return depth_map(first.float().numpy().squeeze(), form)

    return DepthModel(estimate, weight_bytes(module))


def pytorch_model(path: Path, wishes: Wishes) -> DepthModel:
    try:
        module = torch.export.load(path).module() if path.suffix.lower() == ".pt2" else torch.jit.load(path).eval()
    except Exception as error:  # whatever the archive's reader meets
        raise ModelError(f"{path} is not TorchScript or torch.export; bare weights lack the model's code") from error
    return module_model(module, wishes, path)


def published_model(name: str, wishes: Wishes) -> DepthModel:
    with needing_extra("depth"):
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        pipeline: Any = transformers.pipeline("depth-estimation", name, device="cpu", trust_remote_code=False)
    except Exception as error:  # Transformers passes on whatever the hub's client raises
        raise ModelError(f"cannot get the depth model {name}: {str(error).splitlines()[0]}") from error
    config = pipeline.model.config
    form = PUBLISHED_FORMS.get(getattr(config, "depth_estimation_type", config.model_type)) or wishes.needed_form(name)
    return DepthModel(lambda x: depth_map(pipeline(x)["predicted_depth"].numpy(), form), weight_bytes(pipeline.model))


def open_depth_model(name: str, wishes: Wishes) -> DepthModel:
    path = Path(name) if Path(name).is_file() else SHIPPED / f"{name}.zyn"
    if path.is_file():
        if path.suffix.lower() == ".zyn":
            return compiled_model(path)
        return (onnx_model if path.suffix.lower() == ".onnx" else pytorch_model)(path, wishes)
    if name in BASELINES:
        return BASELINES[name]
    if name.startswith("hf:") or name.lower() in PUBLISHED or Path(name, "config.json").is_file():
        return published_model(PUBLISHED.get(name.lower(), name.removeprefix("hf:")), wishes)
    raise InputError(f"{name} is no file, hf:OWNER/MODEL or one of canopy, {', '.join([*BASELINES, *PUBLISHED])}")


def score(model: DepthModel, examples: Iterable[DepthExample], alignment: str = "median") -> dict[str, float]:
    """The rate is of the estimate alone, on this host, by the median picture."""
    scores, seconds = DepthScores(alignment), []
    for example in examples:
        picture, start = read_picture(example.picture), time.perf_counter()
        depth = model.estimate(picture)
        seconds.append(time.perf_counter() - start)
        scores.add(depth, example)
    costs = {"frames_a_second": 1 / float(np.median(seconds)), "megabytes": model.size / 1e6}
    return scores.figures() | (costs if model.size else {})
