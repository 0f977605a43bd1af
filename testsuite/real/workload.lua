-- Each part prints what it computed. Nothing depends on addresses or on the order of `pairs`.

local seed = 1
local function random(limit)
  seed = (seed * 6364136223846793005 + 1442695040888963407)
  return (seed >> 33) % limit + 1
end

local function digest(text)
  local hash = 0
  for i = 1, #text do hash = (hash * 31 + text:byte(i)) & 0xffffffff end
  return hash
end

local function calls()
  local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
  local function count(n, total) if n == 0 then return total end return count(n - 1, total + n) end
  local function spread(...) return select("#", ...) + select(-1, ...) end
  local sum = 0
  for i = 1, scale do sum = sum + fib(20) + count(5000, i) + spread(table.unpack { 1, 2, 3, i }) end
  return sum
end

local function closures()
  local function counter(step)
    local total = 0
    return function() total = total + step return total end, function() return total end
  end
  local sum = 0
  for i = 1, 1500 * scale do
    local bump, read = counter(i)
    bump() bump()
    sum = sum ~ read()
  end
  return sum
end

local function numbers()
  local inside, area = 0, 0.0
  for row = 1, 4 * scale do
    for column = 1, 100 do
      local cr, ci, zr, zi, steps = column / 40 - 2, row / (2 * scale) - 1, 0.0, 0.0, 0
      while steps < 50 and zr * zr + zi * zi < 4 do
        zr, zi, steps = zr * zr - zi * zi + cr, 2 * zr * zi + ci, steps + 1
      end
      inside, area = inside + steps // 50, area + math.sqrt(steps) % 1.5 + math.floor(zr) ^ 2
    end
  end
  return inside, ("%a"):format(area), -7 // 2, -7 % 3, math.maxinteger + 1, 2 ^ 53 | 0, tonumber("0x1.8p3")
end

local function tables()
  local composite, primes, items, keyed = {}, 0, {}, {}
  for i = 2, 4000 * scale do
    if not composite[i] then
      primes = primes + 1
      for multiple = i * i, 4000 * scale, i do composite[multiple] = true end
    end
  end
  for i = 1, 500 * scale do items[i] = random(1000000) end
  table.sort(items, function(a, b) return a > b end)
  for i, item in ipairs(items) do keyed["k" .. item % 5003] = i end
  local sum = 0
  for key, value in pairs(keyed) do sum = sum + #key * value end
  table.insert(items, 3, table.remove(items))
  return primes, sum, table.concat(table.move(items, 1, 5, 1, {}), ",")
end

local function strings()
  local words = {}
  for i = 1, 400 * scale do
    words[i] = ("%s%d:%5.2f"):format(string.char(96 + random(26)):rep(random(6)), i, i / 7)
  end
  local text = table.concat(words, " ")
  local swapped, count = text:gsub("(%a+)(%d+)", function(letters, digits) return digits .. letters:upper() end)
  local total = 0
  for number in text:gmatch("%d+%.%d+") do total = total + tonumber(number) end
  return digest(swapped:reverse()), count, total, text:find("zzzz", 1, true), utf8.len(utf8.char(955, 8364)),
    string.unpack("<i3dz", string.pack("<i3dz", -5, 0.1, "end"))
end

local function objects()
  local Vector = {}
  Vector.__index = Vector
  local function new(x, y) return setmetatable({ x = x, y = y }, Vector) end
  function Vector.__add(a, b) return new(a.x + b.x, a.y + b.y) end
  function Vector.__lt(a, b) return a:norm() < b:norm() end
  function Vector.__tostring(a) return "(" .. a.x .. ", " .. a.y .. ")" end
  function Vector:norm() return self.x * self.x + self.y * self.y end
  local here, farthest = new(0, 0), new(0, 0)
  for _ = 1, 1500 * scale do
    here = here + new(random(3) - 2, random(3) - 2)
    if farthest < here then farthest = here end
  end
  return tostring(farthest)
end

local function garbage()
  local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
  local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
  local nodes, finalized, weak = 0, 0, setmetatable({}, { __mode = "v" })
  for _, mode in ipairs { "generational", "incremental" } do
    collectgarbage(mode)
    for i = 1, scale do
      nodes = nodes + size(tree(10))
      weak[i] = setmetatable({}, { __gc = function() finalized = finalized + 1 end })
    end
  end
  collectgarbage()
  return nodes, finalized, next(weak)
end

local function coroutines()
  local function filter(source, divisor)
    return coroutine.wrap(function()
      for n in source do if n % divisor ~= 0 then coroutine.yield(n) end end
    end)
  end
  local source = coroutine.wrap(function() for n = 1, 1000 * scale do coroutine.yield(n) end end)
  local sum = 0
  for n in filter(filter(source, 2), 3) do sum = sum + n end
  local guarded = coroutine.create(function() return pcall(function() error(coroutine.yield(1), 0) end) end)
  coroutine.resume(guarded)
  return sum, coroutine.resume(guarded, "thrown across a yield")
end

local function errors()
  local caught, closed = 0, 0
  local closer = setmetatable({}, { __close = function() closed = closed + 1 end })
  for i = 1, 500 * scale do
    local ok, fault = pcall(function()
      local _ <close> = closer
      if i % 3 == 0 then error { code = i } end
    end)
    if not ok then caught = caught + fault.code end
  end
  local function cause(...) return (select(2, pcall(...)):gsub("^.*:%d+: ", "")) end
  return caught, closed, cause(function() return 1 // 0 end), cause(string.rep), select(2, load("x = = 1"))
end

local function compiler()
  local sum = 0
  for i = 1, 30 * scale do
    local chunk = load(("local t = 0 for i = 1, %d do if i & 1 == 0 then goto next end t = t + i * %d ::next:: end return t")
      :format(random(20), i))
    sum = sum + load(string.dump(chunk, true), "dumped", "b")()
  end
  return sum
end

for _, part in ipairs { calls, closures, numbers, tables, strings, objects, garbage, coroutines, errors, compiler } do
  print(part())
end
