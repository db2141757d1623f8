# Counts the words of a text that are not in a dictionary.
defmodule Spelling do
  def same?(entry, word), do: String.downcase(entry) == String.downcase(word)

  def known?(word, dictionary), do: Enum.any?(dictionary, &same?(&1, word))

  def mistakes(words, dictionary) do
    Enum.count(words, &(not known?(&1, dictionary)))
  end
end

dictionary = for number <- 1..2000, do: "Word#{number}"
words = for number <- 1..2000, do: "word#{number * 2}"
IO.puts(Spelling.mistakes(words, dictionary))
