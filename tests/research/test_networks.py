"""Real PyTorch networks, skada and a real embedding model. Each is skipped without its library."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import oodlearn as ood
from oodlearn import transfer
from oodlearn.learners import LogisticRegression, Standardized
from tests.sweeping import risks, sweep

torch, skorch = pytest.importorskip("torch"), pytest.importorskip("skorch")
nn, DIGITS = torch.nn, load_digits()
IMAGES, Y = (DIGITS.images[:, None] / 16).astype(np.float32), DIGITS.target
SEEN = []


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Dropout(0.1))
        self.head = nn.Linear(144, 10)

    def forward(self, X):
        if self.training:
            SEEN.append((X.dtype, X.shape[1:]))
        return self.head(self.body(X))


def network(module=Small, **options):
    usual = {"criterion": nn.CrossEntropyLoss, "optimizer": torch.optim.Adam, "lr": 0.02}
    return skorch.NeuralNetClassifier(module, **usual | {"max_epochs": 8} | options)


def digits(target=range(10), source=range(10), **options):
    own, other = np.isin(Y, target), np.isin(Y, source)
    own[::2], other[1::2] = False, False
    return ood.Task.from_arrays(
        (IMAGES[own], Y[own]), (IMAGES[other], Y[other]), "zero_one", **options
    )


def test_risks_are_the_same_twice_on_workers_and_after_a_resume(tmp_path):
    task, state = digits(), torch.get_rng_state()
    first = risks(task, network(), m=60, trials=3)
    assert (torch.get_rng_state() == state).all()
    risks(task, network(), m=60, trials=2, store=tmp_path)
    for options in ({}, {"n_jobs": 2}, {"store": tmp_path}):
        assert (risks(task, network(), m=60, trials=3, **options) == first).all()
    assert len(set(first)) == 6 and set(SEEN) == {(torch.float32, (1, 8, 8))}


def test_a_trained_network_reaches_workers_and_its_model_can_be_saved(tmp_path):
    task, net = digits(), network(warm_start=True).fit(IMAGES[:300], Y[:300])
    here = risks(task, net, m=20, n=5, trials=2)
    assert (risks(task, net, m=20, n=5, trials=2, n_jobs=2) == here).all() and here.max() < 0.8
    model = ood.fit(task, net)
    joblib.dump(model, tmp_path / "model")
    assert (joblib.load(tmp_path / "model").predict(IMAGES) == model.predict(IMAGES)).all()
    assert net.torch_load_kwargs is None


def test_a_store_sees_other_weights(tmp_path):
    module = Small()
    sweep(digits(), network(module), trials=1, store=tmp_path)
    module.head.bias.data[0] += 1e-3
    with pytest.raises(ood.StoreError):
        sweep(digits(), network(module), trials=1, store=tmp_path)


@pytest.mark.parametrize(
    "wrap",
    [
        *(transfer.Weighted, transfer.SourceOnly, transfer.Adaptive, transfer.ImportanceWeighted),
        *(Standardized, lambda net: transfer.FineTuned(net, epochs=5)),
        lambda net: transfer.TrAdaBoost(net, 2),
    ],
)
def test_a_network_works_inside_each_wrapper_though_samples_lack_classes(wrap):
    SEEN.clear()
    found = risks(digits([3, 8, 9], [3, 8, 9]), wrap(network(max_epochs=15)), m=100, n=3, trials=1)
    assert found[1] < 0.4 and set(SEEN) == {(torch.float32, (1, 8, 8))}


def test_fine_tuning_fits_the_source_once_and_gives_separate_labels_a_new_head():
    task = digits([3, 8], range(3), labels="separate")
    learner = transfer.FineTuned(network(train_split=None, batch_size=1000), epochs=20)
    SEEN.clear()
    found = sweep(task, learner, m=100, n=[10, 20], trials=1).risk()
    assert len(SEEN) == 2 * 8 + 8 + 2 * 20  # Two fits at m = 0, one source fit, two fine-tunings.
    assert found.estimate.max() < 0.25
    assert set(ood.fit(task, learner).predict(IMAGES[:50])) == {3, 8}


def test_a_table_reaches_a_regression_network_in_its_own_precision():
    module = nn.Sequential(nn.Linear(5, 1))
    net = skorch.NeuralNetRegressor(module, max_epochs=60, lr=0.1, train_split=None)
    task = ood.tasks.shifted_regression(0)
    for learner in (net, transfer.FeatureAugmentation(net)):
        assert risks(task, learner, m=300, n=50, trials=1)[1] < 4.8


def test_a_learner_on_a_gpu_gets_no_workers_by_default(monkeypatch):
    asked = []
    monkeypatch.setattr(
        "oodlearn.engine.sweeping.LocalBackend", lambda n_jobs: asked.append(n_jobs)
    )
    for device in ("cuda", "cpu"):
        with pytest.raises(AttributeError):
            sweep(digits(), transfer.Weighted(network(device=device)), n_jobs=-1)
    assert asked == [1, -1]


def test_skada_gets_its_own_convention():
    from sklearn import config_context, linear_model

    with config_context():  # Importing it turns metadata routing on.
        skada = pytest.importorskip("skada")
        task, coral = (
            ood.tasks.gaussian_shift(shift=2, dim=2),
            skada.CORAL(linear_model.LogisticRegression()),
        )
        table = ood.Task.from_arrays(
            *(side(np.random.default_rng(0), 200) for side in (task.target, *task.sources))
        )
        sample = table.amalgamate(100, 0, unlabelled=80)
        test = table.draw_cell(
            100, 0, ood.sampling.seeds.trial_keys(0, 0), False, 999, 80
        ).holdouts[0]
        found = risks(table, coral, m=100, n=[0, 10], unlabelled=80, trials=1)
        X, y = np.vstack([sample.X, sample.X_unlabelled]), np.append(sample.y, [-1] * 80)
        coral.fit(X, y, sample_domain=np.repeat([1, -2], [100, 80]))
        assert found[2] == (coral.predict(test.X) != test.truth.y).mean() < 0.25


def test_texts_are_embedded_by_a_real_model():
    pytest.importorskip("sentence_transformers")
    things = [f"{kind} number {i}" for kind in ("film", "phone") for i in range(20)]
    words = {"film": ["wonderful", "dreadful"], "phone": ["excellent", "awful"]}
    rows = [
        (f"The {t} is {words[t.split()[0]][bad]}.", t.split()[0], bad)
        for t in things
        for bad in (0, 1)
    ]
    table = pd.DataFrame(rows, columns=["review", "kind", "bad"])
    model = "sentence-transformers/all-MiniLM-L6-v2"
    task = ood.Task.from_table(table, "bad", "kind", "phone", text="review", embed=model)
    assert task.amalgamate(4, 0).X.shape == (4, 384)
    assert risks(task, LogisticRegression(C=100), m=40, n=0, trials=1)[1] < 0.2
    fitted = ood.fit(task, LogisticRegression(C=100))
    assert fitted.predict(
        pd.DataFrame({"review": ["It is superb.", "It is terrible."]})
    ).tolist() == [0, 1]


class HeadFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.body = nn.Linear(8, 2), nn.Linear(3, 8)

    def forward(self, X):
        return self.head(self.body(X).relu())


def flat_digits():
    X = IMAGES.reshape(len(Y), -1)
    return ood.Task.from_arrays((X[:200], Y[:200]), (X[200:400], Y[200:400]), "zero_one")


def test_layers_are_resized_in_the_order_that_they_run():
    assert risks(flat_digits(), network(HeadFirst, max_epochs=40), m=200, trials=1)[1] < 0.6


def test_logits_do_not_pass_for_probabilities():
    with pytest.raises(ood.SweepError, match="CrossEntropyLoss"):
        sweep(flat_digits(), network(HeadFirst, criterion=nn.NLLLoss), trials=1)


def test_early_stopping_works_on_too_few_rows_to_split():
    net = network(HeadFirst, callbacks=[skorch.callbacks.EarlyStopping()])
    assert np.isfinite(risks(flat_digits(), net, n=4, trials=1)).all()
