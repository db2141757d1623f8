-- Spends its time in an exported function, an unexported one, a library and C.
-- With an argument, it tallies without end.
module Main (main, tally, power, fibonacci) where

import qualified Data.Map as Map
import System.Environment (getArgs)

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
main = do
  arguments <- getArgs
  mapM_ print (if null arguments then [tally 6000, fibonacci 37, power 30000000] else map tally [6000 ..])
