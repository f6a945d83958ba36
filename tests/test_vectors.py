import functools
import gzip
import hashlib
import http.server
import pickle
import threading
import zipfile
from pathlib import Path

import gensim
import numpy as np
import pytest
from conftest import CAT, SAMPLES, SMALL, mutations, predict, zsl

from embeddings import vector_files, word_vectors
from embeddings.senses import ClassSpec, name_vectors
from embeddings.word_vectors import WordVectors
from zsl_app import ZslError, train_vectors
from zsl_app.glap.algebra import unit

WORDS = ["cat", "espresso", "Killer_Whale", "killer", "whale", "blue", "roadrunner", "no\xa0break", "void"]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 16)).astype("f") * (np.array(WORDS) != "void")[:, None]
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, VECTORS, strict=True))


def write(name):
    if name.startswith("glove"):
        Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(GLOVE.encode()))
    elif name.endswith(".zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.write(write("inner.vec"))
    else:
        keyed = gensim.models.KeyedVectors(16)
        keyed.add_vectors(WORDS, VECTORS)
        keyed.save_word2vec_format(name, binary=".bin" in name)
    return name


@pytest.mark.parametrize("name", ["glove.txt", "glove.txt.gz", "w.vec", "w.bin", "w.bin.gz", "w.txt.bz2", "w.zip"])
def test_names_resolve_by_phrase_case_then_words(name):
    names = ["CATS", "killer+whale", "001.Blue_Whale", "Geococcyx"]
    found, _ = name_vectors(WordVectors(write(name)), [ClassSpec(name) for name in names])
    expected = [VECTORS[0], VECTORS[2], unit(VECTORS[4:6]).sum(axis=0), VECTORS[6]]
    np.testing.assert_allclose(found, unit(np.array(expected)), atol=1e-5)


def test_all_unknown_names_are_in_one_error():
    with pytest.raises(ZslError, match="'zzz', 'void', 'two words'"):
        name_vectors(WordVectors(write("w.bin")), [ClassSpec(name) for name in ["zzz", "cat", "void", "two words"]])


@pytest.mark.parametrize("name", ["fast.bin", "fast.bin.gz"])
def test_fasttext_binary_does_not_invent_words(name):
    model = gensim.models.FastText([["cat", "dog"]] * 9, vector_size=8, bucket=50, min_count=1)
    gensim.models.fasttext.save_facebook_model(model, "fast.bin")
    Path("fast.bin.gz").write_bytes(gzip.compress(Path("fast.bin").read_bytes()))
    known, unknown = WordVectors(name).encode(["cat", "catdog"])
    np.testing.assert_allclose(known, unit(model.wv["cat"]), atol=1e-5)
    assert np.isnan(unknown).all()


@pytest.mark.parametrize("data", [pickle.dumps({}), b"", b"5 16\ncat 1 2", b"just some words\n"])
def test_other_files_are_refused(data):
    Path("bad").write_bytes(data)
    with pytest.raises(ZslError, match="Cannot read"):
        WordVectors("bad")


def test_a_published_set_is_downloaded_once(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "fresh"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(word_vectors.PUBLISHED, "glove", f"http://127.0.0.1:{server.server_port}/glove.gz")
        with pytest.raises(ZslError, match="Could not download"):
            WordVectors("glove")
        write("glove.gz")
        with pytest.raises(ZslError, match="published checksum"):
            WordVectors("glove")
        monkeypatch.setitem(
            word_vectors.CHECKSUMS, "glove", f"md5:{hashlib.md5(Path('glove.gz').read_bytes()).hexdigest()}"
        )
        WordVectors("glove")
        server.shutdown()
    np.testing.assert_allclose(WordVectors("glove").encode(["cat"])[0], unit(VECTORS[0]), atol=1e-5)


@pytest.mark.parametrize("kind", ["skipgram", "cbow"])
def test_training_on_a_corpus(kind):
    random, topics = np.random.default_rng(0), [["Cat", "fur", "paw", "purr"], ["rocket", "fuel", "orbit", "launch"]]
    Path("corpus.txt").write_text("\n".join(" ".join(random.choice(topics[line % 2], 12)) for line in range(3000)))
    zsl("vectors", "corpus.txt", "--kind", kind, "--size", 16, "-o", "own.bin")
    cat, paw, orbit = WordVectors("own.bin").encode(["cat", "paw", "orbit"])
    assert cat @ paw > cat @ orbit + 0.1


@pytest.mark.parametrize("extractor", [[], ["--extractor", SMALL]])
def test_predict_with_word_vectors(extractor):
    rows = predict(
        CAT, SAMPLES / "coffee.jpg", "--vectors", write("w.bin"), "--classes", "whale,cat,espresso", *extractor
    )
    assert [row["label"] for row in rows] == ["cat", "espresso"]


@pytest.mark.parametrize("header", ["", "2 3\n"])
def test_a_token_may_hold_spaces(header):
    Path("v.txt").write_text(f"{header}cat 1 2 3\n. . . 4 5 6\n")
    words, vectors = vector_files.read(Path("v.txt"))
    assert (words, vectors.tolist()) == (["cat", ". . ."], [[1, 2, 3], [4, 5, 6]])


def test_the_kind_is_what_was_asked_and_the_corpus_is_safe(monkeypatch):
    Path("corpus").write_text(text := "a cat sat on a mat\n" * 9)
    asked, real = [], gensim.models.Word2Vec
    monkeypatch.setattr(gensim.models, "Word2Vec", lambda **options: asked.append(options["sg"]) or real(**options))
    for number, kind in enumerate(["skip-gram", "SkipGram", "CBOW"]):
        train_vectors("corpus", f"{number}.bin", kind=kind, size=4)
    assert asked == [1, 1, 0]
    for output, options, message in [("new", {"kind": "glove"}, "no kind"), ("corpus", {"force": True}, "an input")]:
        with pytest.raises(ZslError, match=message):
            train_vectors("corpus", output, **options)
    assert Path("corpus").read_text() == text


@pytest.mark.parametrize("name", ["glove.txt", "glove.txt.gz", "w.vec", "w.bin", "w.zip"])
def test_fuzzed_files_give_vectors_or_our_error(name):
    refused = 0
    for data in mutations(Path(write(name)).read_bytes(), 150):
        Path(name).write_bytes(data)
        try:
            words, vectors = vector_files.read(Path(name))
            assert len(words) == len(vectors)
        except ZslError:
            refused += 1
    assert refused > 10
