"""With NUMBA_DISABLE_JIT=1, every model gives the answers of its compiled kernels."""

import json
import os
import subprocess
import sys

import pytest

import trustrec as tr
from trustrec.data.synthetic import community
from trustrec.models.registry import MODELS


def answers(name):
    data = community(24, 20, 200, 70, seed=1)
    model = tr.create(name).fit(data)
    return [
        *model.predict_many([(user, 3) for user in range(8)])["rating"],
        *model.recommend(1, 3)["score"],
        *(part.contribution for part in model.explain(2, 5).parts),
    ]


@pytest.fixture(scope="module")
def plain():
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, __file__], env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", MODELS)
def test_plain_python_agrees(plain, name):
    assert plain[name] == pytest.approx(answers(name), rel=1e-3, abs=1e-4)


if __name__ == "__main__":
    print(json.dumps({name: answers(name) for name in MODELS}))
