"""Sentiment across four domains: words against embeddings

Two thousand clearly positive or negative sentences from each of four domains, with the ratings of
Hutto and Gilbert (2014). Each domain is the target of the other three, under logistic regression.
The first figure and tables are for words, and the second for MiniLM embeddings; the tables give
efficiency at m = 3,000, and then its geometric mean. Embeddings give the higher AUC throughout.
With 30 labels the source helps on every domain either way. With 500, pooling still helps words, but
no longer clearly helps embeddings, which gain with the source at a tenth of the weight.
"""

import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from oodlearn.transfer import Weighted

FILES = {"products": "amazonReviewSnippets", "films": "movieReviewSnippets"}
FILES |= {"news": "nytEditorialSnippets", "tweets": "tweets"}


def sentences():
    """They come only in the source distribution of the package vaderSentiment."""
    with TemporaryDirectory() as folder:
        download = "pip download -q --no-deps --no-binary vaderSentiment vaderSentiment==3.3.2 -d"
        subprocess.run([sys.executable, "-m", *download.split(), folder], check=True)
        with tarfile.open(next(Path(folder).iterdir())) as package:
            inner = package.extractfile(
                "vaderSentiment-3.3.2/additional_resources/hutto_ICWSM_2014.tar.gz"
            )
            with tarfile.open(fileobj=inner) as corpus:
                for domain, name in FILES.items():
                    file = next(
                        each for each in corpus if each.name.endswith(f"/{name}_GroundTruth.txt")
                    )
                    table = pd.read_csv(
                        corpus.extractfile(file),
                        sep="\t",
                        names=["id", "rating", "text"],
                        quoting=3,
                    )
                    clear = table[table.rating.abs() > 0.5].sample(2000, random_state=0)
                    yield clear[["text"]].assign(positive=clear.rating > 0, domain=domain)


def run(data):
    table, pooled = pd.concat(sentences()), LogisticRegression(C=10)
    learners = {"pooled": pooled, "weighted": Weighted(pooled, 0.1)}
    for name, model in {
        "words": None,
        "embeddings": "sentence-transformers/all-MiniLM-L6-v2",
    }.items():
        tasks = ood.tasks.leave_one_out(
            table, "positive", "domain", text="text", embed=model, loss="auc"
        )
        results = ood.sweep(tasks, learners, m=[300, 3000], n=[30, 500], trials=24)
        yield ood.plots.risk(results, learner="pooled")
        yield results.table().rename_axis([f"{name}: target", "n"]).reset_index()
        yield results.aggregate().query("m == 3000").drop(columns="loss")
