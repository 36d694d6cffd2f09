import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import realdata
from geomfsl.errors import InputError
from geomfsl.shell.console import new_app
from realdata.cli.embed import embed
from realdata.cli.inputs import check_output, with_read_options
from realdata.embedding import pipeline
from realdata.embedding.backbones import Embedder, load_embedder
from realdata.features import limits
from realdata.features.featureset import Backbone
from realdata.features.options import ReadOptions

PETS = ["007/a.PNG", "007/b.bmp", "café/c.png", "café/more/d.tif"]


def draw(folder, names):
    """Noise whose first pixel tells which of `names` it is."""
    for number, name in enumerate(names):
        pixels = np.random.default_rng(number).integers(0, 256, (32, 32, 3), np.uint8)
        pixels[0, 0] = number
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    return folder


def invoke(command, *arguments):
    app = new_app()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def pets(tmp_path):
    return draw(tmp_path / "pets", PETS)


@pytest.fixture
def first_pixel(monkeypatch):
    """Any backbone name gives a network whose feature is the first pixel. Returns the values it has seen."""
    seen = []

    def extract(inputs):
        seen.extend(inputs[:, 0].tolist())
        return inputs.astype(np.float32)

    def load(name):
        return Embedder(Backbone(name, name[-3:]), lambda image: np.asarray(image)[0, 0], extract, 2)

    monkeypatch.setattr(pipeline, "load_embedder", load)
    return seen


def test_class_folders(pets, first_pixel):
    for junk in (".DS_Store", "007/._a.PNG", "__MACOSX/007/a.PNG", ".git/x.png", "007/Thumbs.db", "notes.txt"):
        (pets / junk).parent.mkdir(parents=True, exist_ok=True)
        (pets / junk).write_text("junk")
    (pets / "empty").mkdir()
    (pets / "007" / "loop").symlink_to(pets)
    for folder in (pets, pets.parent):
        found = realdata.embed(folder)
        assert found.labels.tolist() == ["007", "007", "café", "café"]
        assert found.features[:, 0].tolist() == [0, 1, 2, 3]
    found = realdata.embed(pets)
    assert found.items.tolist() == PETS
    assert "'empty/', 'notes.txt'" in found.notes[0]


def test_doubtful_folders_name_depth(tmp_path, first_pixel):
    nested = draw(tmp_path / "nested", ["Greek/a/1.png", "Latin/a/1.png"])
    with pytest.raises(InputError, match="--depth 2 for classes like 'Greek/a'"):
        realdata.embed(nested)
    assert realdata.embed(nested, depth=1).labels.tolist() == ["Greek", "Latin"]
    assert realdata.embed(nested, depth=2).labels.tolist() == ["Greek/a", "Latin/a"]
    mixed = draw(tmp_path / "mixed", ["cat/1.png", "stray.png"])
    with pytest.raises(InputError, match=r"'stray\.png'.*--depth 0"):
        realdata.embed(mixed)
    assert realdata.embed(mixed, depth=0).labels is None
    assert realdata.embed(mixed / "cat").labels is None


def test_every_broken_image_is_named_and_the_rest_are_kept(pets, first_pixel):
    (pets / "007/0.jpg").write_text("not a picture")
    (pets / "007/1.HEIC").write_text("not decodable")
    (pets / "007/2.png").symlink_to(pets / "gone")
    with pytest.raises(InputError, match=r"(?s)3 of 7 .*0\.jpg.*1\.HEIC.*2\.png"):
        realdata.embed(pets)
    for broken in (pets / "007").glob("[012].*"):
        broken.unlink()
    first_pixel.clear()
    assert realdata.embed(pets).features[:, 0].tolist() == [0, 1, 2, 3]
    assert not any(first_pixel)


def test_an_interrupted_run_resumes_and_an_edited_image_is_embedded_again(pets, first_pixel, monkeypatch):
    def interrupted(batches, description):
        yield next(iter(batches))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pipeline, "track", interrupted)
        realdata.embed(pets)
    first_pixel.clear()
    Image.new("RGB", (8, 8), (9, 9, 9)).save(pets / PETS[0])
    assert realdata.embed(pets).features[:, 0].tolist() == [9, 1, 2, 3]
    assert [value for value in first_pixel if value] == [9, 2, 3]


def test_too_many_files_are_refused_before_any_is_read(pets, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 3)
    with pytest.raises(InputError, match="over 3 files"):
        realdata.embed(pets)


def test_queries_take_the_backbone_of_their_support(pets, tmp_path, first_pixel):
    assert invoke(embed, pets, "--out", tmp_path / "pets.npz", "--backbone", "one").exit_code == 0
    support = realdata.load_input(tmp_path / "pets.npz")
    assert support.items.tolist() == PETS
    query = realdata.load_input(pets / PETS[1], like=support)
    assert (query.backbone.name, query.items.tolist(), query.features[0, 0]) == ("one", ["b.bmp"], 1)
    with pytest.raises(InputError, match="same --backbone"):
        realdata.load_input(pets, ReadOptions(backbone="two"), like=support)
    with pytest.raises(InputError, match="does not record its backbone"):
        realdata.load_input(pets, like=realdata.FeatureSet("plain", support.features, support.items))


def test_no_input_is_overwritten(pets, tmp_path):
    table, outside = tmp_path / "table.csv", draw(tmp_path, ["outside.png"]) / "outside.png"
    table.write_text("1,2")
    (tmp_path / "soft.csv").symlink_to(table)
    (tmp_path / "hard.csv").hardlink_to(table)
    (pets / "007/link.png").symlink_to(outside)
    for out in (pets / ".." / "table.csv", tmp_path / "soft.csv", tmp_path / "hard.csv", outside):
        with pytest.raises(InputError, match="would overwrite"):
            check_output(out, None, pets, table)
    with pytest.raises(InputError, match="would overwrite"):
        check_output(table, pets, reading=ReadOptions(label=str(table)))
    with pytest.raises(InputError, match="among the input images"):
        invoke(embed, pets, "--out", pets / PETS[0])
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path, pets)
    (pets / "earlier.npz").touch()
    check_output(pets / "earlier.npz", pets, table)


def test_the_shared_options_reach_a_command():
    received = []

    @with_read_options
    def command(path: Path, reading: ReadOptions, shots: int = 1):
        received.append((path, shots, reading))

    invoke(command, "a.csv")
    invoke(command, "a.csv", "--shots", 5, "--ignore", "x", "--ignore", "y", "--exact-labels", "--header", 0)
    chosen = ReadOptions(ignore=["x", "y"], exact_labels=True, header=0)
    assert received == [(Path("a.csv"), 1, ReadOptions()), (Path("a.csv"), 5, chosen)]


def test_help_needs_no_numpy_and_feature_files_no_torch(pets, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(2), y=[0, 1])
    script = """
import sys, realdata, realdata.cli.embed
assert "numpy" not in sys.modules
sys.modules["torch"] = None
print(realdata.load_input("a.npz").labels)
for backbone in ("omniglot", None):
    try:
        realdata.embed("pets", backbone)
    except ValueError as error:
        print(error)
"""
    root = Path(realdata.__file__).parent.parent
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(root)!r}){script}"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0] == "['0' '1']"
    assert 'pip install ".[torch]"' in lines[1]
    assert 'pip install ".[pretrained]"' in lines[2]


def test_an_unknown_backbone_lists_the_shipped_ones():
    with pytest.raises(InputError, match="omniglot-paper"):
        load_embedder("omniglto")


def test_a_shipped_conv4(pets, tmp_path):
    torch = pytest.importorskip("torch")
    from realdata.networks.inputs import drawing_pixels
    from realdata.networks.weights import load_weights

    weights = load_weights("omniglot")
    pixels = np.stack([drawing_pixels(Image.open(pets / name)) for name in PETS])
    expected = weights.network(torch.tensor(pixels).permute(0, 3, 1, 2) / 255).detach().numpy()
    found = realdata.embed(pets, "omniglot")
    np.testing.assert_allclose(found.features, expected, atol=1e-3)
    np.testing.assert_array_equal(found.base, weights.base_mean[None])
    weights.save(tmp_path / "copy.safetensors")
    assert load_embedder(str(tmp_path / "copy.safetensors")).backbone == found.backbone


TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32, "patch_size": 16}


def save_tiny(folder, architecture, seed=0, **config):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(seed)
    kind = getattr(transformers, architecture)
    model = kind(kind.config_class(**config)).eval()
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 32, "image_mean": 0.3, "image_std": 0.2}'
    )
    return model


@pytest.mark.parametrize(
    ("architecture", "config", "summary"),
    [
        ("Dinov2Model", TINY, lambda model, x: model(x).last_hidden_state[:, 0]),
        ("ViTForImageClassification", TINY, lambda model, x: model.vit(x).last_hidden_state[:, 0]),
        (
            "ResNetModel",
            {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]},
            lambda model, x: model(x).last_hidden_state.mean(dim=(2, 3)),
        ),
        (
            "CLIPModel",
            {"vision_config": TINY, "text_config": TINY | {"vocab_size": 4}, "projection_dim": 4},
            lambda model, x: model.visual_projection(model.vision_model(x).pooler_output),
        ),
    ],
)
def test_a_pretrained_model_gets_its_own_preprocessing(pets, tmp_path, architecture, config, summary):
    model = save_tiny(tmp_path / "model", architecture, **config)
    pixels = np.stack([np.asarray(Image.open(pets / name), np.float32) for name in PETS])
    inputs = pytest.importorskip("torch").tensor((pixels / 255 - 0.3) / 0.2).permute(0, 3, 1, 2)
    found = realdata.embed(pets, tmp_path / "model")
    np.testing.assert_allclose(found.features, summary(model, inputs).detach(), atol=1e-4)


def test_a_model_is_known_by_its_files_not_its_folder(tmp_path):
    def backbone(name):
        return load_embedder(str(tmp_path / name)).backbone

    save_tiny(tmp_path / "a", "Dinov2Model", **TINY)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert backbone("a") == backbone("b")
    save_tiny(tmp_path / "b", "Dinov2Model", seed=1, **TINY)
    assert backbone("a") != backbone("b")
    save_tiny(tmp_path / "deeper", "Dinov2Model", **TINY | {"num_hidden_layers": 2})
    shutil.copy(tmp_path / "a/model.safetensors", tmp_path / "deeper")
    with pytest.raises(InputError, match="lacks the weights"):
        backbone("deeper")
