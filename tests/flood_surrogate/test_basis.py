import weakref

import numpy as np

from crestline.flood_surrogate.basis import compute_basis


def test_compute_basis_matches_the_singular_vectors_of_all_maps():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(200, 30)) * 0.8 ** np.arange(30)
    maps = (scores @ generator.normal(size=(30, 300))).astype(np.float32)
    basis = compute_basis(np.split(maps, 10))
    expected = np.linalg.svd(maps, full_matrices=False).Vh[:16]
    np.testing.assert_allclose(np.abs((basis.leading_modes * expected).sum(axis=1)), 1, atol=1e-3)
    np.testing.assert_allclose(basis.compute_maps(basis.compute_scores(maps)), maps, atol=0.15)


def test_compute_basis_releases_earlier_batches():
    references, live_counts = [], []

    def generate_batches():
        for index in range(6):
            batch = np.full((3, 50), index + 1, np.float32)
            references.append(weakref.ref(batch))
            live_counts.append(sum(reference() is not None for reference in references))
            yield batch

    compute_basis(generate_batches())
    assert max(live_counts) <= 2
