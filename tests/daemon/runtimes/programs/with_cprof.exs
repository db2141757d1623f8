# Runs a function of a script's under cprof or, given "plain", without. Prints cprof's counts.
[script, mode | arguments] = System.argv()
script |> File.read!() |> String.split(~r/^(\[corpus|System.argv)/m) |> hd() |> Code.compile_string(script)

work =
  case arguments do
    [corpus] -> state = Tok.setup(corpus); fn -> Tok.pass(state) end
    [] -> fn -> Demo.Lattice.run(300) end
  end

IO.puts("ready")
IO.gets("")
if mode == "cprof", do: :cprof.start()
work.()

if mode == "cprof" do
  :cprof.pause()

  for {module, _, functions} <- elem(:cprof.analyse(), 1), inspect(module) =~ ~r/^(Tok|Demo)/,
      {{_, name, arity}, count} <- functions,
      do: IO.write("#{module}:#{name}/#{arity} #{count};")
end

IO.puts("")
IO.gets("")
