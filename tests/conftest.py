from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import oodlearn as ood

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_tables():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The heart and wine tables are not in ../shared/data.")
    return folder


@pytest.fixture(scope="session")
def heart(public_tables):
    return ood.datasets.heart(public_tables)


@pytest.fixture(scope="session")
def chinstrap_from_adelie():
    penguins = ood.datasets.penguins().dropna()
    measures = [name for name in penguins if name.endswith(("_mm", "_g"))]
    return ood.Task.from_table(penguins, "sex", "species", "Chinstrap", "Adelie", measures)


@pytest.fixture
def patients():
    """Two sites of 60 rows, with two numbers, a text column and a text label."""
    rng = np.random.default_rng(0)
    age, dose = rng.normal(50, 10, 120).round(1), rng.normal(2, 1, 120).round(2)
    ill = (age - 50) / 10 + dose - 2 + rng.normal(size=120) > 0
    columns = {"age": age, "dose": dose, "ward": rng.choice(["east", "west", "north"], 120)}
    return pd.DataFrame(columns | {"ill": np.where(ill, "yes", "no"), "site": ["A", "B"] * 60})
