"""Real files from several exporters: each compiles untouched, and the RTL equals golden and is near onnxruntime."""

import numpy as np
import pytest
from PIL import Image

import zynnia
from tests.importer.building import error_of, float_outputs, noise

RAW_BGR = {"scale": 1, "colours": "bgr"}
ULTRAFACE = {"scale": 1, "mean": 127, "std": 128}
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
PADDLE = {"scale": 1, "mean": 127.5, "std": 128, "colours": "bgr"}
# Each with its preprocessing, its input's layout, and a picture that it responds to.
PICTURE_MODELS = {
    "mnist_cntk": ({"scale": 1}, (1, 1, 28, 28), "digit_2.png"),
    "mnist_external/mnist": ({"mean": 0.1307, "std": 0.3081}, (1, 1, 28, 28), "digit_9.png"),
    "resnet8_tf2onnx": ({"scale": 1}, (1, 32, 32, 3), "horses.jpg"),
    "vww_mobilenetv1": ({}, (1, 96, 96, 3), "face_astronaut.jpg"),
    "fomo_mobilenetv2_qoperator": ({}, (1, 96, 96, 1), "coffee.jpg"),
    "ppocr_cls": ({**PADDLE, "input_size": (48, 192)}, (1, 3, 48, 192), "text_page.png"),
    "ultraface_rfb_320": (ULTRAFACE, (1, 3, 240, 320), "faces_pilots.jpg"),
    "ultraface_slim_320_raw": (ULTRAFACE, (1, 3, 240, 320), "faces_pilots.jpg"),
    "squeezenet_fp16": (RAW_BGR, (1, 3, 224, 224), "cat.jpg"),
    "yunet_n_320": (RAW_BGR, (1, 3, 320, 320), "faces_pilots.jpg"),
    "fastestdet": ({"colours": "bgr"}, (1, 3, 352, 352), "person_dog.jpg"),
    "ppocrv3_det": ({**IMAGENET, "colours": "bgr", "input_size": (320, 320)}, (1, 3, 320, 320), "text_page.png"),
    "espcn_x3": ({}, (1, 1, 224, 224), "face_astronaut.jpg"),
}
LONG = {"ultraface_slim_320_raw", "ppocrv3_det", "espcn_x3", "squeezenet_fp16", "fastestdet"}
FEATURE_MODELS = {
    "kws_dscnn_qdq": (noise(48, 49, 10, 1) * 12 + 83).clip(-128, 127).astype(np.int8),
    "kws_dscnn_float": noise(48, 49, 10, 1) * 6,
    "micro_kws_qoperator": noise(48, 1960) * 2,
}


def by_hand(picture, shape, options):
    """The model's input, made without Zynnia."""
    channels, *size = (shape[3], *shape[1:3]) if shape[3] <= 3 else shape[1:]
    resized = Image.open(picture).convert("RGB" if channels == 3 else "L").resize(size[::-1], Image.Resampling.BILINEAR)
    x = np.atleast_3d(resized)[..., :: -1 if options.get("colours") == "bgr" else 1] * options.get("scale", 1 / 255)
    x = (x - np.array(options.get("mean", 0.0))) / np.array(options.get("std", 1))
    return (x if shape[3] <= 3 else x.transpose(2, 0, 1))[None]


def check(network, given, expected, record_property):
    result = network.run(given, on="sim")
    for actual, exact in zip(result.outputs, network.run(given).outputs, strict=True):
        np.testing.assert_array_equal(actual, exact)
    errors = [
        error_of(actual, wanted)
        for actual, wanted in zip(result.outputs, expected, strict=True)
        if not (wanted.min() >= 0 and max(wanted.max(), actual.max()) < 0.1)  # both say that nothing is there
    ]
    record_property("figures", {"cycles": result.cycles, "held back": network.error, "error": float(max(errors))})
    assert max(errors) < 0.15
    if len(expected) == 1 and expected[0].squeeze().ndim == 1:
        assert result.outputs[0].argmax() == expected[0].argmax()


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.long] * (n in LONG)) for n in PICTURE_MODELS])
def test_picture_model(shared, tmp_path, name, record_property):
    (options, shape, picture), model = PICTURE_MODELS[name], shared / "models" / f"{name}.onnx"
    picture = shared / "models" / "images" / picture
    others = [path for path in sorted(picture.parent.iterdir()) if path != picture]
    zynnia.compile(model, others, **options).save(tmp_path / "net.zyn")
    x = by_hand(picture, shape, options).astype(np.float16 if "fp16" in name else np.float32)
    check(zynnia.load(tmp_path / "net.zyn"), picture, float_outputs(model, x), record_property)


@pytest.mark.parametrize("name", FEATURE_MODELS)
def test_feature_model(shared, name, record_property):
    samples, model = FEATURE_MODELS[name], shared / "models" / f"{name}.onnx"
    expected = np.concatenate([float_outputs(model, x[None])[0] for x in samples[:8]])
    check(zynnia.compile(model, samples[8:]), samples[:8], [expected], record_property)


def test_every_file_is_tried(shared):
    files = {str(path.relative_to(shared / "models").with_suffix("")) for path in (shared / "models").rglob("*.onnx")}
    assert files == {*PICTURE_MODELS, *FEATURE_MODELS}
