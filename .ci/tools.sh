# shellcheck shell=bash
# Source this to install what the checks need, on Debian with Rust and Python 3.11 or later, and to put it on PATH.
# What is there already is kept. The tests start their own servers.

pdc_tools=${XDG_CACHE_HOME:-$HOME/.cache}/pdc-gateway-ci

pdc_install_debian_packages() {
    local package missing=() as_root=()
    for package in ca-certificates chromium curl git jekyll jekyll-theme-minima nginx redis-server \
        ruby-jekyll-sitemap shellcheck; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# The conformance suite needs a newer Node than Debian's.
pdc_install_node() {
    [[ $(node --version 2>/dev/null) =~ ^v([0-9]+) ]] && ((BASH_REMATCH[1] >= 22)) && return
    if ! command -v micromamba >/dev/null; then
        echo "Put Node 22 or later on PATH, or micromamba to install it with." >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$pdc_tools/node" --channel conda-forge nodejs=22 && hash -r
}

# Takes a program and its version. Debian's Hugo is years behind the one that sites are built with, and it has no mdBook.
pdc_install_generator() {
    [[ -x $pdc_tools/$1/bin/$1 ]] && return
    if ! command -v micromamba >/dev/null; then
        command -v "$1" >/dev/null && return
        echo "Put $1 $2 or later on PATH, or micromamba to install it with." >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$pdc_tools/$1" --channel conda-forge "$1=$2"
}

# The model's vectors are checked against these. PyPI's torch would bring gigabytes of CUDA with it.
pdc_install_sentence_transformers() {
    local prefix=$pdc_tools/sentence-transformers
    compgen -G "$prefix/lib/python3*/site-packages/sentence_transformers" >/dev/null && return
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
            python=3.12 pytorch-cpu sentence-transformers=5.3 transformers=4.57
    else
        pdc_install_python_packages sentence-transformers 'sentence-transformers==5.3.*' 'transformers==4.57.*'
    fi
}

pdc_install_python_packages() {
    local venv=$pdc_tools/$1
    shift
    { [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"; } && "$venv/bin/pip" install --quiet "$@"
}

pdc_install() {
    local outside
    outside=$(dirname "${BASH_SOURCE[0]}")/../tests/outside
    pdc_install_debian_packages &&
        pdc_install_node &&
        pdc_install_generator hugo 0.162 &&
        pdc_install_generator mdbook 0.5 &&
        pdc_install_python_packages python -r "$outside/requirements.txt" mypy==2.5.0 ruff==0.17.8 &&
        pdc_install_python_packages python-mcp1 mcp==1.30.0 &&
        pdc_install_sentence_transformers &&
        (cd "$outside" && npm ci --ignore-scripts --no-audit --no-fund)
}

export PATH=$pdc_tools/python/bin:$pdc_tools/node/bin:$pdc_tools/hugo/bin:$pdc_tools/mdbook/bin:$PATH:/usr/sbin
export PDC_MCP1_PYTHON=$pdc_tools/python-mcp1/bin/python
export PDC_REFERENCE_PYTHON=$pdc_tools/sentence-transformers/bin/python
pdc_install
