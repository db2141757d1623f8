# For each line "TOOL LINES", tokenizes that many lines under that tool of OTP's, or "none", and prints
# the nanoseconds that a line took. Arguments: tokenizer.exs, and a folder to work in.
[script, folder] = System.argv()
script |> File.read!() |> String.split("[corpus, seconds]") |> hd() |> Code.compile_string(script)
:rand.seed(:exsss, 1)
line = fn -> List.to_string(for _ <- 1..40, do: Enum.random(0x3042..0x305F)) <> "\n" end
File.write!(Path.join(folder, "corpus"), for(_ <- 1..300, do: line.()))
{grammar, lexicon, lines} = Tok.setup(Path.join(folder, "corpus"))
IO.puts("ready")

for order <- IO.stream(:stdio, :line) do
  [tool, count] = String.split(order)
  count = String.to_integer(count)
  timed = fn -> elem(:timer.tc(Tok, :pass, [{grammar, lexicon, Enum.take(lines, count)}]), 0) end

  microseconds =
    case tool do
      "none" -> timed.()
      "cprof" -> :cprof.start(); tap(timed.(), fn _ -> :cprof.stop() end)
      "eprof" -> elem(:eprof.profile(timed), 1)
      "fprof" -> :fprof.apply(timed, [], file: String.to_charlist(Path.join(folder, "fprof")))
    end

  IO.puts(microseconds * 1000 / count)
end
