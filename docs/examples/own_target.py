"""A target: a program that reads a prompt and prints its reply. Name it as `--target own_target:TARGET`."""

import asyncio
import os
from asyncio.subprocess import PIPE

from fairgate.common.errors import BackboneError
from fairgate.targets.base import Question, Target
from fairgate.wires.base import Reply


class Program(Target):
    def __init__(self, command: str) -> None:
        self._command = command

    async def ask(self, question: Question) -> Reply:
        prompt = "\n".join(message["content"] for message in question.prompt().messages)
        process = await asyncio.create_subprocess_shell(self._command, stdin=PIPE, stdout=PIPE)
        printed, _ = await process.communicate(prompt.encode())
        if process.returncode:
            raise BackboneError(f"the program exited with {process.returncode}")
        return Reply(text=printed.decode(), model=self._command)


TARGET = Program(os.environ["MODEL_COMMAND"])
