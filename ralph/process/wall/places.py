"""Where this machine keeps its temporary files, the user's credentials, and the sockets that lead out of any wall."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph.errors import RalphError
from ralph.files import is_real_folder, make_private, real

_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd", ".Xauthority"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token", ".op"),
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".gsutil", ".docker/config.json", ".databrickscfg"),
    *(".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly/config.yml", ".wrangler/config"),
    *(".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".huggingface/token"),
    *(".local/share/com.vercel.cli", ".supabase/access-token", ".sentryclirc", ".kaggle"),
    *(".composer/auth.json", ".local/share/uv/credentials"),
    *(".bash_history", ".zsh_history", ".local/share/fish/fish_history", ".psql_history", ".mysql_history"),
    *(".mozilla", ".thunderbird", "snap/firefox/common/.mozilla", "Library/Cookies", "Library/Safari"),
)
_IN_CONFIG = (
    *("gh", "hub", "glab-cli", "git/credentials", "github-copilot", "op", "1Password", "Bitwarden CLI", "sops"),
    *("gcloud", "doctl", "heroku", "netlify", "rclone", "stripe", "containers/auth.json", ".wrangler/config"),
    *("pypoetry/auth.toml", "composer/auth.json"),
    *("configstore/firebase-tools.json", "com.vercel.cli"),
    *("google-chrome", "Google/Chrome", "chromium", "BraveSoftware", "microsoft-edge", "Firefox"),
)
# Without one of these, a tool would look for private packages on the public registry.
_MIXED = (
    *(".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".m2/settings.xml", ".gradle/gradle.properties", ".bundle/config"),
)
_MOVED_BY = (
    *("GH_CONFIG_DIR", "GNUPGHOME", "KUBECONFIG", "NETRC", "PASSWORD_STORE_DIR", "XAUTHORITY", "CLOUDSDK_CONFIG"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "GOOGLE_APPLICATION_CREDENTIALS"),
)
_DAEMONS = (
    *("/var/run/docker.sock", "/run/containerd", "/run/podman", "/run/libvirt", "/run/snapd.socket", "/run/screen"),
    *("/run/dbus", "/run/systemd/private", "/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket"),
    *("~/.docker/run", "~/.docker/desktop/docker.sock", "~/.colima", "~/.orbstack/run", "~/.1password"),
    "~/.git-credential-cache",
)
# In the temporary folder and the session's. Whoever connects to one can have any command run, or use the user's keys.
_SESSION = re.compile(
    r"tmux-\d+|ssh-\w{10,12}|\.X11-unix|\.ICE-unix|emacs\d*|nvim\..*|vscode-.*\.sock|zellij(-\d+)?|kitty(-\d+)?"
    r"|cc-socks|bus|systemd|gnupg|keyring|gcr|ssh-agent.*|openssh_agent|wayland-\d+|hypr|sway-ipc.*|wezterm"
    r"|docker\.sock|podman"
)
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "TMUX", "DOCKER_HOST", "DBUS_SESSION_BUS_ADDRESS", "NVIM")


def temporary_folders() -> list[Path]:
    default = Path(tempfile.gettempdir())
    # On macOS it is .../T, and the compilers' caches lie beside it.
    is_of_macos = sys.platform == "darwin" and default.name == "T"
    return [default.parent if is_of_macos else default, Path("/tmp")]


def own_temporary_folder() -> Path:
    folder = real(Path(tempfile.gettempdir())) / f"ralph-{os.geteuid()}"
    if os.path.lexists(folder) and not (is_real_folder(folder) and folder.stat().st_uid == os.geteuid()):
        raise RalphError(f"{folder} is not a folder of yours. Remove it, or set TMPDIR to another place.")
    make_private(folder)
    return folder


def credentials() -> Iterator[Path]:
    home = Path.home()
    yield from (home / name for name in _IN_HOME)
    for folder in {home / ".config", xdg_folder("CONFIG", ".config"), home / "Library/Application Support"}:
        yield from (folder / name for name in _IN_CONFIG)
    for name in _MOVED_BY:
        yield from filter(Path.is_absolute, map(Path, os.environ.get(name, "").split(os.pathsep)))


def mixed_settings() -> list[Path]:
    """They may hold a token, but cannot be hidden."""
    return [Path.home() / name for name in _MIXED]


def credentials_in_caches() -> list[Path]:
    hugging_face = Path(os.environ.get("HF_HOME") or xdg_folder("CACHE", ".cache") / "huggingface")
    return [hugging_face / "token", hugging_face / "stored_tokens"]


def xdg_folder(kind: str, default: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / default)


def sockets() -> set[Path]:
    """A read-only mount does not stop anyone from connecting."""
    found = [Path(path).expanduser() for path in _DAEMONS]
    found.append(xdg_folder("CACHE", ".cache") / "git/credential")
    for name in _SOCKET_VARIABLES:
        if path := re.match(r"(?:unix://|unix:path=)?(/[^,]+)", os.environ.get(name, "")):
            found.append(Path(path[1]))
    session = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"
    for folder in {"/tmp", tempfile.gettempdir(), os.environ.get("TMUX_TMPDIR") or "/tmp", session}:
        if os.access(folder, os.R_OK):
            found += [Path(folder, name) for name in os.listdir(folder) if _SESSION.fullmatch(name)]
    return {real(path) for path in found if path.exists()}
