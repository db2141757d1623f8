"""The newest compilers that conda-forge has, set to use this system's headers and libraries."""
from support.programs import conda_environment, run


def newest_gcc():
    triple = run("gcc", "-print-multiarch").stdout.strip()
    prefix = conda_environment("gcc-16", "gcc_impl_linux-64=16")
    return (f"{next(prefix.glob('bin/*-linux-gnu-gcc'))} --sysroot=/ -B/usr/lib/{triple} "
            f"-isystem /usr/include/{triple} -Wl,-rpath-link,/usr/lib/{triple}")


def newest_clang():
    return f"{conda_environment('clang-23', 'clang=23') / 'bin/clang'} --no-default-config"


def newest_native_clang():
    triple = run("gcc", "-print-multiarch").stdout.strip()
    return f"{newest_clang()} --target={triple} --sysroot=/ --gcc-toolchain=/usr"
