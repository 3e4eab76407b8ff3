-- Tables, strings, closures and the collector, for as many rounds as the argument says.

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  if not node[1] then return 1 end
  return 1 + size(node[1]) + size(node[2])
end

local function primes(limit)
  local is_composite, count = {}, 0
  for number = 2, limit do
    if not is_composite[number] then
      count = count + 1
      for multiple = number * number, limit, number do is_composite[multiple] = true end
    end
  end
  return count
end

local function commonest_word(seed)
  local words = {}
  for position = 1, 3000 do
    seed = (seed * 1103515245 + 12345) % 2147483648
    words[position] = string.format("w%x", seed // 65536 % 700)
  end
  local counts, distinct = {}, {}
  for word in table.concat(words, " "):gmatch("%w+") do
    if not counts[word] then distinct[#distinct + 1] = word end
    counts[word] = (counts[word] or 0) + 1
  end
  table.sort(distinct, function(one, other)
    if counts[one] ~= counts[other] then return counts[one] > counts[other] end
    return one < other
  end)
  return distinct[1]
end

local sum = 0
for round = 1, tonumber(arg[1]) do
  sum = sum + size(tree(11)) + primes(20000 + round) + tonumber(commonest_word(round):sub(2), 16)
end
print(sum)
