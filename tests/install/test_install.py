"""The installed files, used from outside the checkout."""

import shutil
import subprocess

import pytest

from support import BUILD, COIN, COIN_LINES, ROOT, code_blocks


def output(*command, cwd=None):
    run = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_program_and_its_files(prefix):
    assert "0.385738" in output(prefix / "bin/bayes", "-e", COIN, cwd="/")
    assert (prefix / "share/man/man1/bayes.1").exists()
    assert "--tolerance" in (prefix / "share/bash-completion/completions/bayes").read_text()


def test_find_package(prefix, tmp_path):
    shutil.copytree(ROOT / "examples/embed", tmp_path, dirs_exist_ok=True)
    output("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output("cmake", "--build", "build", cwd=tmp_path)
    assert output(tmp_path / "build/coin") == COIN_LINES


def test_the_manual(prefix, tmp_path):
    """Its C++ blocks, in order, make one program. A comment after `// prints` is the output."""
    blocks = code_blocks("docs/embedding.md", "cpp")
    lines = "".join(blocks).splitlines()
    includes = [line for line in lines if line.startswith("#include")]
    body = [line for line in lines if line not in includes]
    (tmp_path / "manual.cpp").write_text("\n".join([*includes, "int main() {", *body, "}"]))
    library = next(prefix.rglob("libbayes.so"))
    output(
        "c++",
        "-std=c++20",
        f"-I{prefix}/include",
        "manual.cpp",
        library,
        f"-Wl,-rpath,{library.parent}",
        cwd=tmp_path,
    )
    assert output(tmp_path / "a.out").splitlines() == [
        line.split("// prints ")[1] for line in body if "// prints " in line
    ]


@pytest.mark.parametrize(
    "inclusion",
    [
        f"add_subdirectory({ROOT} bayes)",
        f"include(FetchContent)\nFetchContent_Declare(bayes SOURCE_DIR {ROOT})\nFetchContent_MakeAvailable(bayes)",
    ],
    ids=["add_subdirectory", "FetchContent"],
)
def test_as_part_of_another_project(inclusion, tmp_path):
    """Compiles only the host's own file, since the library's are those of the main build."""
    shutil.copy(ROOT / "examples/embed/coin.cpp", tmp_path)
    project = (ROOT / "examples/embed/CMakeLists.txt").read_text()
    (tmp_path / "CMakeLists.txt").write_text(project.replace("find_package(bayes 0.1 REQUIRED)", inclusion))
    output("cmake", "-B", "build", "-G", "Ninja", cwd=tmp_path)
    commands = output("ninja", "-t", "commands", "coin", cwd=tmp_path / "build").splitlines()
    assert "libbayes.so" in commands[-1]
    output("sh", "-c", next(line for line in commands if line.endswith("coin.cpp")), cwd=tmp_path / "build")


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs Debian's tools")
def test_the_debian_package(tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("bayes_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libc6" in depends and "libcsv3" in depends
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "0.385738" in output(tmp_path / "root/usr/bin/bayes", "-e", COIN, cwd="/")
