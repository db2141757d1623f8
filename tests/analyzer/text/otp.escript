%% Runs OTP's own profilers on a small job, or prints a file of terms as JSON.
-mode(compile).

main(["eprof"]) ->
    eprof:profile([], lists, usort, [[(N * 7919) rem 1000 || N <- lists:seq(1, 2000)]]),
    eprof:analyze(total);
main(["fprof", Path]) ->
    fprof:apply(lists, seq, [1, 100], [{file, Path ++ ".raw"}]),
    fprof:profile({file, Path ++ ".raw"}),
    fprof:analyse([{dest, Path}]);
main(["consult", Path]) ->
    {ok, Terms} = file:consult(Path),
    io:put_chars(json(Terms)).

json(Term) when is_tuple(Term) -> json(tuple_to_list(Term));
json(Term) when is_list(Term) -> [$[, lists:join($,, [json(Item) || Item <- Term]), $]];
json(Term) when is_atom(Term) -> [$", [io_lib:format("\\u~4.16.0b", [C]) || C <- atom_to_list(Term)], $"];
json(Term) -> io_lib:format("~w", [Term]).
