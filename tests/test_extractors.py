import pickle
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from conftest import CAT, SAMPLES, SMALL, cosines, weights
from PIL import Image

from extractors import cluster, devices, gpu, pipeline, registry, torch_models
from extractors.engine import Job
from extractors.preprocessing import Preprocessing
from zsl_app import Features, ZslError

PATHS = sorted(SAMPLES.glob("*.jpg"))


def reference(model, transform):
    with torch.no_grad():
        return model.eval()(torch.stack([transform(Image.open(path)) for path in PATHS])).numpy()


@pytest.mark.parametrize("name", [registry.DEFAULT, "fc8", "res_fc", SMALL])
def test_features_match_timm(name):
    (backbone,) = registry.parse(name).values()
    model = timm.create_model(
        backbone.model, pretrained=True, **({"num_classes": 0} if backbone.layer == "pooled" else {})
    )
    expected = reference(model, timm.data.create_transform(**timm.data.resolve_model_data_config(model)))
    assert cosines(Features(name).extract(PATHS)[1], expected).min() > 0.9999


def test_googlenet_matches_torchvision():
    model = weights("goog", "goog.pth")
    model.fc = torch.nn.Identity()
    transform = torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.transforms()
    found = Features("goog", checkpoints={"goog": "goog.pth"}).extract(PATHS)[1]
    assert found.shape[1] == 1024
    np.testing.assert_allclose(found, reference(model, transform), atol=0.002 * found.max())
    model.transform_input = False
    assert abs(found - reference(model, transform)).max() > 0.1 * found.max()


def test_int8_stays_close_to_float32():
    assert 0.99 < cosines(Features(fast=True).extract(PATHS)[1], Features().extract(PATHS)[1]).min() < 0.99999


def test_reduced_decoding_changes_little_and_exact_skips_it():
    Image.open(CAT).resize((4000, 3000)).save("large.jpg", quality=95)
    reduced, full = (Features(exact=exact).extract("large.jpg")[1] for exact in (False, True))
    assert cosines(reduced, full)[0] > 0.99
    assert not np.array_equal(reduced, full)


@pytest.mark.parametrize("name", ["resnetv2_50.a1h_in1k", "dla34.in1k", "levit_128s.fb_dist_in1k"])
def test_any_kind_of_classifier_gives_the_models_own_logits(name):
    model = weights(name, "seeded.pth")
    loaded = torch_models.load(registry.Backbone(name, checkpoint=Path("seeded.pth")))
    images, (weight, bias) = torch.randn(2, 3, 224, 224), loaded.classifier
    with torch.no_grad():
        expected = model(images).numpy()
    np.testing.assert_allclose(
        loaded.module.body(images).numpy() @ weight.T + bias, expected, atol=1e-3 * expected.std()
    )


def test_a_crop_larger_than_the_photo_is_filled_out_as_timm_does():
    image = Image.open(CAT).resize((300, 280))
    transform = timm.data.create_transform(224, crop_pct=1.15, interpolation="bicubic", normalize=False)
    found = Preprocessing(224, 224, 1.15, "center", "bicubic").pixels(image)
    assert abs(found.astype(int) - transform(image).permute(1, 2, 0).numpy()).mean() < 1


def test_a_ray_worker_fits_on_every_node_with_a_gpu():
    assert cluster.cores_for_each_gpu([{"CPU": 96}, {"CPU": 8, "GPU": 2}, {"CPU": 32, "GPU": 4}]) == 4


@pytest.mark.parametrize("mode", ["center", "squash"])
@pytest.mark.parametrize("size", [(451, 300), (130, 333), (3000, 150)])
def test_preprocessing_matches_timm(mode, size):
    image = Image.open(CAT).resize(size)
    transform = timm.data.create_transform(224, crop_pct=0.9, crop_mode=mode, interpolation="bicubic", normalize=False)
    found = Preprocessing(224, 224, 0.9, mode, "bicubic").pixels(image)
    assert abs(found.astype(int) - transform(image).permute(1, 2, 0).numpy()).max() <= 2


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_checkpoints_that_do_not_fit_are_refused():
    weights("resnet34", "other.pth")
    Path("trap.pth").write_bytes(pickle.dumps(Trap()))
    for name, file, message in [
        (SMALL, "other.pth", "not fit"),
        ("goog", "other.pth", "not fit"),
        (SMALL, "trap.pth", "tensors"),
    ]:
        with pytest.raises(ZslError, match=message):
            Features(name, checkpoints={name: file})
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("resnet5O", "Did you mean"), ("fc8+fc8", "different parts"), ("../x", "Cannot read")]
)
def test_wrong_names(name, message):
    with pytest.raises(ZslError, match=message):
        Features(name)


@pytest.mark.parametrize("name", [f"{SMALL}+res_fc", "siglip2"])
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_torch_engine_agrees_with_onnx_on_order_rotation_and_bad_files(device, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(CAT).resize((900, 700)).save("turned.jpg", exif=exif)
    Path("cut.jpg").write_bytes(CAT.read_bytes()[:5000])
    inputs = [
        *PATHS,
        "cut.jpg",
        "turned.jpg",
        Image.open(CAT).resize((900, 200)),
        Image.open(CAT).resize((100, 80)),
        *PATHS,
    ]
    extractor = pipeline.Extractor(name, quality="float32", device="cpu")
    expected = list(extractor.stream(inputs))
    engine = gpu.GpuEngine(
        [network.backbone for network in extractor.networks],
        device,
        [360] * len(extractor.networks),
        2,
        half=device == "cuda",
    )
    extractor.engine = lambda *_, **__: engine
    found = list(extractor.stream(inputs))
    engine.close()
    assert [error for batch in found for error in batch.errors] == [
        error for batch in expected for error in batch.errors
    ]
    found, expected = (np.concatenate([batch.features for batch in batches]) for batches in (found, expected))
    assert len(found) == len(inputs) - 1
    assert cosines(found - expected.mean(axis=0), expected - expected.mean(axis=0)).min() > 0.999


def test_batch_shrinks_when_memory_runs_out(monkeypatch):
    def cramped(canvases, *arguments, real=gpu.resize):
        if len(canvases) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(canvases, *arguments)

    monkeypatch.setattr(gpu, "resize", cramped)
    engine = gpu.GpuEngine([registry.Backbone(SMALL)], "cpu", [360], 1, half=False)
    (outcome,) = engine.submit([Job(CAT, [0])]).result()
    engine.close()
    assert engine.batch == 2
    assert outcome.features[0].shape == (512,)


@pytest.mark.parametrize(("count", "usable", "expected"), [(3, True, "cpu"), (10, True, "cuda"), (10, False, "cpu")])
def test_auto_takes_a_usable_gpu_for_a_large_job_only(monkeypatch, count, usable, expected):
    monkeypatch.setattr(devices, "likely_gpu", lambda: "cuda")
    monkeypatch.setattr(devices, "usable", lambda _: usable)
    monkeypatch.setattr(devices, "PHOTOS_PER_CORE_TO_REPAY_GPU", 5)
    monkeypatch.setattr(pipeline, "usable_cores", lambda: 1)
    extractor, chosen = pipeline.Extractor(SMALL), []
    real = extractor.engine
    extractor.engine = lambda device, **_: chosen.append(device) or real("cpu")
    assert sum(len(batch.features) for batch in extractor.stream([CAT] * count)) == count
    assert chosen == [expected]


@pytest.mark.parametrize("name", ["fc8", "res_fc"])
def test_int8_convolutions_stay_close_and_cached_float32_still_serves(name):
    exact, quick = Features(name).extract(SAMPLES)[1], Features(name, fast=True, cache=False).extract(SAMPLES)[1]
    assert 0.98 < cosines(*(it - it.mean(axis=1, keepdims=True) for it in (exact, quick))).min() < 0.99999
    assert np.array_equal(Features(name, fast=True).extract(SAMPLES)[1], exact)
