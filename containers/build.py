"""Build, tag, smoke-test and optionally push the pipeline's images, through the Docker API (Docker's or Podman's).

Each STAGE.txt here lists one image's libraries. Its `-r` line names the list that it is built upon, and so shares
layers with. A layer is tagged with a digest of all that went into it, and is built only if that tag is missing.
"""

import argparse
import hashlib
import io
import re
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import docker
from docker.errors import BuildError, DockerException, ImageNotFound

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BASE = "docker.io/library/debian:bookworm-slim"
LAYERS = "localhost/stainwise-layer"
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "src/stainwise/__init__.py").read_text())[0]
STAGES = sorted(path.stem for path in HERE.glob("*.txt"))
CUDA_STAGES = sorted(path.stem for path in HERE.glob("cuda/*.txt"))

# What each image must be able to import, including what its stage imports only for some inputs.
IMPORTS = {
    "call": "stainwise.call.stage",
    "check": "stainwise.check stainwise.mcmicro.project stainwise.regions.stage stainwise.anatomy.stage",
    "cohort": "stainwise.cohort.stage",
    "evaluate": "stainwise.evaluate.stage stainwise.simulate.stage stainwise.simulate.structures",
    "join": "stainwise.anatomy.stage",
    "mcmicro": "stainwise.mcmicro.stage zarr",
    "ontology": "stainwise.ontology.stage",
    "phenotype": "stainwise.phenotype.stage",
    "predict": "stainwise.predict.stage zarr",
    "regions": "stainwise.regions.stage xgboost zarr",
    "report": "stainwise.report.stage",
    "score": "stainwise.predict.rescore zarr",
    "thumbnails": "stainwise.teach.thumbnails stainwise.predict.stage zarr",
    "train": "stainwise.teach.train stainwise.teach.learn stainwise.regions.train stainwise.regions.learn zarr",
}

Files = dict[str, bytes]


class Builder:
    def __init__(self, client: docker.DockerClient, base: str, network: str | None = None) -> None:
        self.client, self.network = client, network
        try:
            image = client.images.get(base)
        except ImageNotFound:
            image = client.images.pull(base)
        self.used: set[str] = set()
        self.python = self._layer("base", image.id, {})
        self.package = package_files()

    def stage(self, stage: str, cuda: bool = False) -> str:
        return self._layer("stage", self._libraries(HERE / ("cuda" if cuda else "") / f"{stage}.txt"), self.package)

    def _libraries(self, listing: Path) -> str:
        parent, own = self.python, []
        for line in listing.read_text().splitlines():
            if line.startswith("-r "):
                parent = self._libraries(listing.parent / line.removeprefix("-r "))
            elif line and not line.startswith("#"):
                own.append(line)
        pins = (ROOT / "requirements/constraints.txt").read_bytes()
        files = {"requirements.txt": "\n".join(own).encode(), "constraints.txt": pins}
        return self._layer("libraries", parent, files, ", ".join(own)) if own else parent

    def _layer(self, recipe: str, parent: str, files: Files, note: str = "") -> str:
        context = as_tar({"Dockerfile": (HERE / f"{recipe}.Dockerfile").read_bytes(), **files})
        tag = f"{LAYERS}:{hashlib.sha256(parent.encode() + context).hexdigest()[:24]}"
        self.used.add(tag)
        with suppress(ImageNotFound):
            self.client.images.get(tag)
            return tag
        print(f"Building a {recipe} layer {note}".strip(), file=sys.stderr)
        self.client.images.build(
            fileobj=io.BytesIO(context),
            custom_context=True,
            tag=tag,
            buildargs={"PARENT": parent},
            network_mode=self.network,
            nocache=True,
            rm=True,
            forcerm=True,
        )
        return tag

    def remove_unused_layers(self) -> None:
        """Drops the tags of earlier builds. An image that has another tag stays."""
        images = sorted(self.client.images.list(), key=lambda image: image.attrs["Created"], reverse=True)
        for tag in (tag for image in images for tag in image.tags):
            if tag.startswith(f"{LAYERS}:") and tag not in self.used:
                self.client.images.remove(tag)


def package_files() -> Files:
    source = ROOT / "src"
    modules = (path for path in source.glob("stainwise/**/*") if path.is_file() and "__pycache__" not in path.parts)
    files = {f"root/opt/stainwise/{path.relative_to(source).as_posix()}": path.read_bytes() for path in modules}
    commands = [HERE / "stainwise", *ROOT.glob("bin/*")]
    return files | {f"root/usr/local/bin/{path.name}": path.read_bytes() for path in commands}


def as_tar(files: Files) -> bytes:
    """With no owners or dates, so that the same files give the same bytes."""
    folders = {str(folder): None for name in files for folder in Path(name).parents[:-1]}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in sorted((folders | files).items()):
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            entry.mode = 0o755 if content is None or content.startswith(b"#!") else 0o644
            entry.size = len(content or b"")
            archive.addfile(entry, io.BytesIO(content or b""))
    return packed.getvalue()


def smoke_test(client: docker.DockerClient, image: str, stage: str) -> None:
    """As a user that the image does not know, read-only, with no home and no network."""
    imports = ", ".join(IMPORTS[stage].split())
    script = (
        f"ps > /dev/null && awk 'BEGIN {{}}' && /opt/venv/bin/python -I -c 'import {imports}' && stainwise --version"
    )
    container = client.containers.create(
        image,
        ["bash", "-c", script],
        user="54321:54321",
        read_only=True,
        tmpfs={"/tmp": "mode=1777"},
        network_mode="none",
        environment={"HOME": "/nonexistent"},
    )
    try:
        container.start()
        failed, said = container.wait()["StatusCode"], container.logs().decode()
    finally:
        container.remove(force=True)
    if failed or VERSION not in said.split():
        raise DockerException(f"{image} failed its smoke test:\n{said}")


def push(client: docker.DockerClient, image: str) -> None:
    for event in client.images.push(image, stream=True, decode=True):
        if "error" in event:
            raise DockerException(f"{image} was not pushed: {event['error']}")


def write_sif(client: docker.DockerClient, image: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, suffix=".tar") as archive:
        archive.writelines(client.images.get(image).save())
        archive.flush()
        subprocess.run(["apptainer", "build", "--force", target, f"docker-archive:{archive.name}"], check=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"default: all, which are {', '.join(STAGES)}")
    parser.add_argument("--registry", default="localhost", help="images are named REGISTRY/stainwise-STAGE:TAG")
    parser.add_argument("--tag", default=VERSION, help="default: the package's version")
    parser.add_argument("--base", default=BASE, help="a Debian 12 image to build upon")
    parser.add_argument("--network", help="network for the build steps, such as host")
    parser.add_argument("--cuda", action="store_true", help=f"also build TAG-cuda of {', '.join(CUDA_STAGES)}")
    parser.add_argument("--push", action="store_true", help="push each image that passes its smoke test")
    parser.add_argument("--sif", type=Path, metavar="DIR", help="also write each image there, for Apptainer")
    parser.add_argument("--prune", action="store_true", help="remove the layers of earlier builds")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no such stage: {', '.join(sorted(unknown))}; choose from {', '.join(STAGES)}")
    return options


def build_all(options: argparse.Namespace) -> None:
    client = docker.from_env(timeout=3600)
    builder = Builder(client, options.base, options.network)
    stages = options.stages or STAGES
    variants = [(stage, False) for stage in stages] + [(s, True) for s in stages if options.cuda and s in CUDA_STAGES]
    for stage, cuda in variants:
        layer, tag = builder.stage(stage, cuda), options.tag + "-cuda" * cuda
        smoke_test(client, layer, stage)
        repository, image = f"{options.registry}/stainwise-{stage}", client.images.get(layer)
        image.tag(repository, tag)
        print(f"{repository}:{tag}\t{image.attrs['Size'] / 1e6:.0f} MB", flush=True)
        if options.push:
            push(client, f"{repository}:{tag}")
        if options.sif:
            write_sif(client, layer, options.sif / f"stainwise-{stage}-{tag}.sif")
    if options.prune:
        builder.remove_unused_layers()


if __name__ == "__main__":
    try:
        build_all(parse_options())
    except BuildError as error:
        sys.exit("".join(event.get("stream", "") for event in error.build_log) + f"Error: {error}")
    except DockerException as error:
        sys.exit(f"Error: {error}")
