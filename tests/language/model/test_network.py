import torch

from stl_gym.language.model.network import seeded


def test_a_cpu_job_is_seeded_and_touches_neither_a_gpu_nor_the_callers_numbers(monkeypatch):
    touched = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name in ("get_rng_state", "manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, touched.append)
    before = torch.get_rng_state()
    with seeded(3):
        assert torch.rand(4).equal(torch.rand(4, generator=torch.Generator().manual_seed(3)))
    assert not touched and torch.get_rng_state().equal(before)
