%% Obeys lines on its standard input, and answers each.
-module(counted).
-export([main/0, leaf/1]).

main() ->
    io:format("ready~n"),
    serve().

serve() ->
    case io:get_line("") of
        eof -> halt();
        Line -> io:format("~w~n", [obey(string:lexemes(Line, " \n"))]), serve()
    end.

obey(["work"]) ->
    Parent = self(),
    Workers = [spawn(fun() -> Parent ! {self(), left(30000) + right(10000)} end) || _ <- [1, 2, 3]],
    lists:sum([receive {Worker, Sum} -> Sum end || Worker <- Workers]);
obey(["load", Times]) ->
    Text = ["-module(late).", "-export([run/1]).", "run(0) -> 0; run(N) -> step(N) + run(N - 1).",
            "step(N) -> N * " ++ Times ++ "."],
    Forms = [element(2, erl_parse:parse_form(element(2, erl_scan:string(Form)))) || Form <- Text],
    {ok, late, Code} = compile:forms(Forms, [{source, "late.erl"}]),
    code:purge(late),
    {module, late} = code:load_binary(late, "late.erl", Code),
    timer:sleep(400),
    late:run(1000);
obey(["trace"]) ->
    erlang:trace_pattern({counted, leaf, 1}, true, [call_count]);
obey(["traced"]) ->
    element(2, erlang:trace_info({counted, leaf, 1}, call_count));
obey(["untrace"]) ->
    erlang:trace_pattern({counted, leaf, 1}, false, [call_count]).

left(0) -> 0;
left(N) -> leaf(N) + left(N - 1).

right(0) -> 0;
right(N) -> ?MODULE:leaf(N) + right(N - 1).

leaf(N) -> N band 1.
