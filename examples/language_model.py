"""A language model plays through TextAgent. It needs `pip install transformers`.

Run `python examples/language_model.py [MODEL]`, with a chat model's name or folder.
"""

import sys
from collections.abc import Callable

from nimmt_agents import Result, TextAgent, evaluate

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def completer(model: str) -> Callable[[str], str]:
    from transformers import pipeline

    chat = pipeline("text-generation", model, dtype="float32")

    def complete(prompt: str) -> str:
        # The reply is begun for the model, so that it states its move within a few tokens.
        turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "I choose"}]
        said = chat(turns, max_new_tokens=16, do_sample=False)
        return said[0]["generated_text"][-1]["content"]

    return complete


def main(complete: Callable[[str], str], deals: int = 10) -> Result:
    """A small model often states no legal move, so its faults are forfeited and counted."""
    agent = TextAgent(complete, "model")
    result = evaluate(agent, "greedy", deals, rotate=False, on_fault="forfeit", progress=True)
    print(
        f"{result.bullheads:.2f} ± {result.bullheads_ci:.2f} bullheads in {len(result.games)} "
        f"games, with {result.faults} faults{', retired' * bool(result.retired)}"
    )
    return result


if __name__ == "__main__":
    main(completer(sys.argv[1] if len(sys.argv) > 1 else MODEL))
