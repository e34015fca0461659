"""A sentence-transformers model: loading it safely, its prompt, its length and its device."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..._wording import one_line

# What these families were trained to see before a text that is compared with others.
_PROMPTS = {
    r"\be5\b.*\binstruct": "Instruct: Identify the topic of the given text\nQuery: ",
    r"\be5\b": "query: ",
    r"\b(nomic|modernbert)-embed": "clustering: ",
}
# The settings that name a class to import, and the libraries that it may come from.
_CLASS_SETTINGS = ("type", "types", "activation_function", "tokenizer_class")
_IS_LIBRARY_CLASS = re.compile(r"(sentence_transformers|torch\.nn)\.[\w.]+").fullmatch
_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED", re.IGNORECASE).search


class Pretrained:
    """`model` is a `SentenceTransformer`."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.encode_one = lru_cache(8)(lambda text, prompt: self.encode([text], prompt))

    @property
    def prompt(self) -> str:
        """The model's own for clustering, or else its family's. It applies a default itself."""
        own = {task.lower(): text for task, text in self._model.prompts.items()}
        if "clustering" in own or self._model.default_prompt_name:
            return own.get("clustering", "")
        name = getattr(self._model.tokenizer, "name_or_path", "")
        # A folder may have any name, but its card is headed by the model's.
        card = Path(name, "README.md")
        text = card.read_text("utf-8", "replace") if name and card.is_file() else ""
        names = " ".join([Path(name).name, *re.findall(r"(?m)^# .*", text)[:1]])
        names = names.lower().replace("_", "-")
        return next((text for family, text in _PROMPTS.items() if re.search(family, names)), "")

    @property
    def length(self) -> float:
        """The most tokens that the model reads of a text."""
        return self._model.max_seq_length or float("inf")

    def encode(self, texts: list[str], prompt: str) -> Any:
        return _on_any_device(
            lambda device: self._model.encode(texts, prompt=prompt or None, device=device),
            self._model.cpu,
        )

    def count_cut(self, texts: list[str], prompt: str) -> int:
        # A token holds at least a byte, but for the two that mark the ends.
        most_bytes = self.length - 2 - len(prompt)
        long = (prompt + text for text in texts if len(text.encode(errors="replace")) > most_bytes)
        options = {"truncation": True, "max_length": self.length + 1}
        tokenize = self._model.tokenizer
        return sum(len(tokenize(text, **options)["input_ids"]) > self.length for text in long)


@lru_cache(maxsize=1)
def load(name: str, may_download: bool) -> Pretrained:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ValueError(
            f"The encoder {name!r} needs sentence-transformers: install dlda_jax with its "
            '"encoder" extra, or run pip install sentence-transformers.'
        ) from error
    # Before version 6, sentence-transformers trusts whatever lies in a local folder.
    if foreign := next((one for one in _classes(Path(name)) if not _IS_LIBRARY_CLASS(one)), None):
        raise ValueError(
            f"The encoder {name!r} would run code of its own ({one_line(foreign, 60)}), which is "
            "never done. If you trust it, load it yourself and pass the object as encoder=."
        )
    options: dict[str, Any] = {"local_files_only": not may_download, "trust_remote_code": False}
    try:
        return Pretrained(
            _on_any_device(lambda at: SentenceTransformer(name, device=at, **options))
        )
    except Exception as error:  # The hub, the network and a bad folder each fail in their own way.
        if not may_download and isinstance(error, OSError):
            raise ValueError(
                f"The model's encoder {name!r} is not on this machine, and a saved model fetches "
                "nothing by itself. To allow the download, name it again: "
                "set_params(encoder=...) or --encoder."
            ) from error
        raise ValueError(
            f"Cannot load the encoder {name!r}; check its name or folder, and the network "
            f"({one_line(str(error), 200)})."
        ) from error


def _on_any_device(run: Callable[[str | None], Any], leave_gpu: Callable[[], Any] = tuple) -> Any:
    """JAX may hold most of the GPU's memory."""
    try:
        return run(None)
    except RuntimeError as error:
        if not _OUT_OF_MEMORY(str(error)):
            raise
    warnings.warn("The GPU has no memory left for the encoder, so the CPU runs it.", stacklevel=2)
    leave_gpu()
    return run("cpu")


def _classes(folder: Path) -> Iterator[str]:
    """Those that a folder's list of modules names, and those that the modules name in turn."""
    pending, seen = [folder / "modules.json"], set()
    while pending:
        path = pending.pop().resolve()
        if path in seen or not path.is_file():
            continue
        seen.add(path)
        try:
            settings = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"Cannot load the encoder: {path} is damaged.") from error
        for entry in settings if isinstance(settings, list) else [settings]:
            parts = [entry["path"]] if "path" in entry else entry.get("types", ())
            pending += [
                file for part in parts for file in (path.parent / part).glob("*config.json")
            ]
            for value in filter(None, map(entry.get, _CLASS_SETTINGS)):
                names = value.values() if isinstance(value, dict) else [value]
                # A name without a module, such as "gelu", is looked up and not imported.
                yield from (name for name in map(str, names) if "." in name)
