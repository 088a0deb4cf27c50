"""`hf://owner/name`: a bundle on the Hugging Face Hub."""

import re
from pathlib import Path
from typing import Any

from nimmt_agents.sharing.bundles import CONFIG, read_config
from nimmt_env import Agent, load_agent
from nimmt_env.plumbing import require_extra

_SPEC = re.compile(r"hf://([^/@,]+/[^/@,]+)/?(?:@([^,]+))?((?:,\w+=[^,]*)*)")


def load(rest: str, **options: Any) -> Agent:
    return load_agent(downloaded(f"hf:{rest}"), **options)


def on_the_hub(spec: str) -> bool:
    return spec.startswith("hf:")


def downloaded(spec: str) -> str:
    """The spec of one commit's folder in the Hub's cache."""
    if not (parts := _SPEC.fullmatch(spec)):
        raise ValueError(
            f"Name a bundle as hf://owner/name or hf://owner/name@revision, not {spec}."
        )
    require_extra("hub", "huggingface_hub")
    folder = _download(spec, parts[1], CONFIG, parts[2]).parent
    _download(spec, parts[1], read_config(folder, spec)["weights"], folder.name)
    return f"{folder}{parts[3]}"


def _download(spec: str, repository: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # its HTTP client's errors come through too
        cause = " ".join(str(error).split())
        raise ValueError(
            f"Cannot get the {file} of {spec}. Check the name, that it is a bundle, and for a "
            f"private one hf auth login. {type(error).__name__}: {cause}"
        ) from error
