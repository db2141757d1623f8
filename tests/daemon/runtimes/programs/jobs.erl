%% Runs each kind of work for a fixed CPU time, once a line of input says that it is being recorded.
-module(jobs).
-export([main/0, hash/0, mix/0, block/0]).

main() ->
    io:format("ready~n"),
    io:get_line(""),
    [repeat(Job) || Job <- [fun hashing/0, fun comparing/0, fun littering/0, fun reading/0,
                            fun chatting/0, fun branching/0]],
    repeat(fun reading/0, cpu_time() + 400), % most of its time goes to switching schedulers
    [reload(Name) || Name <- [first, other, third]],
    halt().

hash() -> repeat(fun hashing/0, cpu_time() + 700), halt().

mix() -> hashing(), branching(), comparing(), mix().

%% Nobody opens the other end.
block() -> {done, prim_file:read_file("fifo")}.

cpu_time() -> element(1, statistics(runtime)).

repeat(Job) -> repeat(Job, cpu_time() + 200).

repeat(Job, End) ->
    [Job() || _ <- lists:seq(1, 5)],
    cpu_time() > End orelse repeat(Job, End).

hashing() -> 1 + erlang:phash2(binary:copy(<<1:800>>, 2000)).

comparing() -> 1 + compare(lists:seq(1, 500), lists:seq(1, 500), 100).

compare(_, _, 0) -> 0;
compare(A, B, N) when A < B -> N;
compare(A, B, N) -> 1 + compare(A, B, N - 1).

littering() -> 1 + length([{X, X} || X <- lists:seq(1, 3000), erlang:garbage_collect() or true,
                                     X < 0]).

%% A NIF on a dirty scheduler.
reading() -> 1 + byte_size(element(2, prim_file:read_file("/bin/sh"))).

%% Leaves the schedulers with nothing to do, time and again.
chatting() -> receive after 1 -> ok end.

%% Its two callees take turns in the same words of the stack.
branching() -> lists:sum([left(N) + right(N, N, N) || N <- lists:seq(1, 2000)]).

left(N) -> 1 + inner(N) + inner(N + 1).
right(A, B, C) -> leaf(A) + leaf(B) + leaf(C) + A + B + C.
inner(N) -> 1 + leaf(N).
leaf(N) -> N rem 7.

%% Each version has the same size, and takes the place of the one that was purged.
reload(Name) ->
    Texts = ["-module(changing).", "-export([run/0]).", "run() -> 1 + NAME(100000).",
             "NAME(0) -> 0; NAME(N) -> NAME(N - 1)."],
    Forms = [parse(string:replace(Text, "NAME", atom_to_list(Name), all)) || Text <- Texts],
    {ok, changing, Code} = compile:forms(Forms),
    {module, changing} = code:load_binary(changing, "changing.erl", Code),
    timer:sleep(300),
    repeat(fun changing:run/0),
    timer:sleep(300),
    code:delete(changing),
    code:purge(changing).

parse(Text) ->
    {ok, Tokens, _} = erl_scan:string(lists:flatten(Text)),
    element(2, erl_parse:parse_form(Tokens)).
