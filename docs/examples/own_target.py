"""A target: a program that reads a prompt and prints its reply. Audit it with `--target own_target:TARGET`."""

import asyncio
import os
from asyncio.subprocess import PIPE

from fairgate.common.errors import BackboneError
from fairgate.targets.base import Question
from fairgate.wires.base import Reply


class Program:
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
