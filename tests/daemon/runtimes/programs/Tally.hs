-- Spends its time in an exported function, an unexported one, a library and C.
module Main (main, tally, power, fibonacci) where

import qualified Data.Map as Map

{-# NOINLINE tally #-}
tally :: Int -> Int
tally n = 1 + Map.size (foldr Map.union Map.empty [Map.fromList [(i * k `mod` 500, i) | i <- [1 .. 200]] | k <- [1 .. n]])

{-# NOINLINE hidden #-}
hidden :: Int -> Int
hidden n = if n < 2 then n else hidden (n - 1) + hidden (n - 2)

{-# NOINLINE fibonacci #-}
fibonacci :: Int -> Int
fibonacci n = 1 + hidden n

{-# NOINLINE power #-}
power :: Int -> Int
power n = 1 + fromInteger ((3 ^ n) `mod` 1000003)

main :: IO ()
main = mapM_ print [tally 6000, fibonacci 37, power 30000000]
