"""The three lists of the notebooks' libraries agree: pip's, conda's and the package's."""

import re

from packaging.version import Version

from tests.helpers import ROOT
from tests.install.documents import INSTALL_PAGE


def read_minimum_versions(filename):
    text = (ROOT / filename).read_text("utf-8").replace("matplotlib-base", "matplotlib")
    pairs = re.findall(r"^(?:  - )?([\w-]+)>=([\d.]+)$", text, re.MULTILINE)
    return {name: Version(version) for name, version in pairs}


def test_conda_and_pip_install_the_same_libraries_with_jupyterlab_and_jupytext():
    names = read_minimum_versions("requirements.txt").keys()
    assert names == read_minimum_versions("environment.yml").keys()
    assert names > {"gensim", "jupyterlab", "jupytext"}


def test_conda_installs_the_python_version_that_make_prefers_and_the_docs_name():
    version = (ROOT / ".python-version").read_text("utf-8").strip()
    assert f"  - python={version}\n" in (ROOT / "environment.yml").read_text("utf-8")
    assert f"`environment.yml` installs Python {version}." in INSTALL_PAGE.read_text("utf-8")


def test_the_package_requires_each_library_and_accepts_the_version_from_conda():
    package_versions = read_minimum_versions("jobads/requirements.txt")
    conda_versions = read_minimum_versions("environment.yml")
    assert conda_versions.keys() - package_versions.keys() == {"jupyterlab"}
    del conda_versions["jupyterlab"]
    assert [name for name in conda_versions if package_versions[name] > conda_versions[name]] == []
