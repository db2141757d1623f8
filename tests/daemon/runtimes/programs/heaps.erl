%% Three functions allocate on the heap, one through a BIF. `measured` prints what tprof says.
-module(heaps).
-export([main/0, measured/0]).

main() -> work(), halt().

measured() ->
    {_, {call_memory, Rows}} =
        tprof:profile(fun work/0, #{type => call_memory, report => return,
                                    pattern => {?MODULE, '_', '_'}}),
    [io:format("~w/~w ~w~n", [Name, Arity, 8 * lists:sum([Words || {_, _, Words} <- Counts])])
     || {_, Name, Arity, Counts} <- Rows],
    halt().

work() -> rounds(4000).

rounds(0) -> ok;
rounds(N) ->
    Size = 500 + erlang:phash2(N, 1000),
    reversed(pairs(Size, []), numbers(Size, [])),
    rounds(N - 1).

pairs(0, Done) -> Done;
pairs(N, Done) -> pairs(N - 1, [{N, N, N} | Done]).

numbers(0, Done) -> Done;
numbers(N, Done) -> numbers(N - 1, [N | Done]).

reversed(Left, Right) -> length(lists:reverse(Left, [])) + length(Right).
