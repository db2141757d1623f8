-- Two functions leave thunks of `weigh` behind, and a third leaves those of `measure`.
module Main (main, weigh, measure, light, heavy, lengths, consume) where

{-# NOINLINE weigh #-}
weigh :: Int -> Int
weigh n = if n < 2 then n else weigh (n - 1) + weigh (n - 2)

{-# NOINLINE measure #-}
measure :: Int -> Int
measure n = if n < 2 then 1 else measure (n - 1) + measure (n - 2)

{-# NOINLINE light #-}
{-# NOINLINE heavy #-}
{-# NOINLINE lengths #-}
light, heavy, lengths :: Int -> [Int]
light n = [weigh n]
heavy n = [weigh (n + 1)]
lengths n = [measure n]

{-# NOINLINE consume #-}
consume :: [Int] -> Int
consume [] = 0
consume (x : xs) = x + consume xs

main :: IO ()
main = print (consume (light 36 ++ heavy 36 ++ lengths 38))
