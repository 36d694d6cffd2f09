import numpy as np
import pytest
from sklearn.covariance import ShrunkCovariance
from sklearn.preprocessing import StandardScaler, normalize

from geomfsl import InputError
from geomfsl.transforms import TRANSFORMS

rng = np.random.default_rng(0)
BASE, ROWS = rng.normal(2, size=(50, 6)) @ rng.normal(size=(6, 6)), rng.normal(size=(7, 6))


def test_transforms_match_scikit_learn():
    from scipy.linalg import sqrtm

    centred = ROWS - BASE.mean(0)
    expected = {
        "un": ROWS,
        "center": centred,
        "l2n": normalize(ROWS),
        "cl2n": normalize(centred),
        "zscore": StandardScaler().fit(BASE).transform(ROWS),
        "power": np.where(ROWS < 0, -1, 1) * np.sqrt(abs(ROWS)),
        "whiten": centred @ sqrtm(ShrunkCovariance(shrinkage=0.1).fit(BASE).precision_),
    }
    for name, transform in TRANSFORMS.items():
        np.testing.assert_allclose(transform.fit(BASE)(ROWS), expected[name], err_msg=name)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_each_row_is_transformed_alone_and_keeps_its_precision(name):
    transform = TRANSFORMS[name].fit(BASE)
    np.testing.assert_allclose(transform(ROWS[2:3]), transform(ROWS)[2:3])
    assert transform(ROWS.astype(np.float16)).dtype == transform(ROWS.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_agrees(name):
    torch = pytest.importorskip("torch")
    np.testing.assert_allclose(TRANSFORMS[name].fit(BASE)(torch.tensor(ROWS)), TRANSFORMS[name].fit(BASE)(ROWS))


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("base", [np.zeros((5, 6)), np.c_[BASE[:, :5], np.full(50, 0.1)]])
def test_zeros_and_constant_columns_stay_moderate(name, base):
    assert np.abs(TRANSFORMS[name].fit(base)(np.vstack([ROWS, np.zeros(6)]))).max() < 100


def test_a_missing_base_is_named():
    with pytest.raises(InputError, match="`cl2n` needs base features"):
        TRANSFORMS["cl2n"].fit()
    with pytest.raises(InputError, match="spread"):
        TRANSFORMS["zscore"].fit(BASE[:1])
