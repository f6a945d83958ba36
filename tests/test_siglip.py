"""Our SigLIP 2 against transformers', and what int8 and panoramas do to it."""

import os

import numpy as np
import pytest
import torch
from conftest import CAT, SAMPLES, cosines
from PIL import Image

from embeddings.siglip_text import SiglipText
from extractors.preprocessing import Preprocessing
from zsl_app import Features
from zsl_common import hub, onnx

PATHS = sorted(SAMPLES.glob("*.jpg"))
TEXTS = ["a photo of a cat.", "Straßenbahn", "猫が寝ている", "лошадь 🐴", "very " * 100 + "long"]


def vectors(**options):
    return np.concatenate(list(SiglipText(**options).encode(TEXTS)))


def test_both_towers_match_transformers_and_int8_stays_close(monkeypatch):
    monkeypatch.setitem(os.environ, "USE_HUB_KERNELS", "0")
    from transformers import AutoModel, AutoProcessor

    model, processor = (
        kind.from_pretrained(hub.SIGLIP.name, revision=hub.SIGLIP.revision) for kind in (AutoModel, AutoProcessor)
    )
    texts, images = [text.lower() for text in TEXTS], list(map(Image.open, PATHS))
    padding = {"padding": "max_length", "max_length": 64, "truncation": True}
    with torch.no_grad():
        expected = model(**processor(text=texts, images=images, return_tensors="pt", **padding))
    for exact, least in ((True, 0.9995), (False, 0.98)):
        features = Features("siglip2", fast=True, exact=exact).extract(PATHS)[1]
        assert cosines(features, expected.image_embeds.numpy()).min() > least
        assert cosines(vectors(exact=exact), expected.text_embeds.numpy()).min() > least


def test_a_processor_that_saturates_takes_the_exact_products(monkeypatch):
    expected, options = vectors(), []
    real = onnx.onnxruntime.InferenceSession
    monkeypatch.setattr(onnx, "_saturates", lambda _: True)
    monkeypatch.setattr(onnx.onnxruntime, "InferenceSession", lambda *a, **k: options.append(a[1]) or real(*a, **k))
    assert cosines(vectors(), expected).min() > 0.9999
    assert options[0].get_session_config_entry("session.x64quantprecision") == "1"


@pytest.mark.parametrize("size", [(900, 300), (2500, 300), (200, 1000), (9000, 3)])
def test_a_folded_panorama_keeps_both_ends_and_is_nearly_square(size):
    image = Image.new("RGB", size, "white")
    image.putpixel((0, 0), (255, 0, 0))
    image.putpixel((size[0] - 2, size[1] - 2), (0, 0, 255))
    page, box = Preprocessing(224, 224, 1.0, "fold", "bilinear").region(image)
    assert {(255, 0, 0), (0, 0, 255)} < {colour for _, colour in page.getcolors()}
    assert box == (0, 0, *page.size)
    assert 0.6 < page.width / page.height < 1.6


def test_a_phone_screenshot_is_not_folded():
    image = Image.open(CAT).resize((1080, 2400))
    assert Preprocessing(224, 224, 1.0, "fold", "bilinear").region(image)[0] is image
