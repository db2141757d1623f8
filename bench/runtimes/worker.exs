# For each line "TOOL ROUNDS", runs the lattice loop under that tool of OTP's, or "none", and prints
# the nanoseconds that a round took. Arguments: lattice.exs, and a file for fprof's trace.
[lattice, trace] = System.argv()
System.argv(["1"])
Code.require_file(lattice)

for line <- IO.stream(:stdio, :line) do
  [tool, rounds] = String.split(line)
  rounds = String.to_integer(rounds)
  timed = fn -> elem(:timer.tc(Demo.Lattice, :run, [rounds]), 0) end

  microseconds =
    case tool do
      "none" -> timed.()
      "eprof" -> elem(:eprof.profile(timed), 1)
      "fprof" -> :fprof.apply(timed, [], file: String.to_charlist(trace))
    end

  IO.puts(microseconds * 1000 / rounds)
end
