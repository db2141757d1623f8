"""Prints SudachiPy's tokens for the lines of standard input, as `kiri-tokenize --all` should.

Runs in SudachiPy's environment: sudachi_oracle.py MODE [SETTINGS.json]
"""
import sys

from sudachipy import Dictionary, SplitMode

tokenizer = Dictionary(*sys.argv[2:]).create(SplitMode(sys.argv[1]))
rows = []
for line in sys.stdin.buffer:
    for token in tokenizer.tokenize(line.removesuffix(b"\n").decode()):
        rows.append(f"{token.surface()}\t{','.join(token.part_of_speech())}\t"
                    f"{token.normalized_form()}\t{token.dictionary_form()}\t"
                    f"{token.reading_form()}\t{token.dictionary_id()}\t"
                    f"[{','.join(map(str, token.synonym_group_ids()))}]"
                    + "\t(OOV)" * token.is_oov())
    rows.append("EOS")
sys.stdout.buffer.write("".join(row + "\n" for row in rows).encode())
