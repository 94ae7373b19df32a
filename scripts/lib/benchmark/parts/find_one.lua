-- For wrk: findOne of posts chosen uniformly. An answer that is not a whole post counts as wrong.
local threads = {}

function setup(thread)
	table.insert(threads, thread)
end

function init(arguments)
	rows, wrong = tonumber(arguments[1]), 0
	head = "POST " .. wrk.path .. " HTTP/1.1\r\nHost: " .. wrk.host ..
		"\r\nContent-Type: application/json\r\nContent-Length: "
end

function request()
	local body = '{"findOne":{"filter":{"_id":"post' .. math.random(0, rows - 1) .. '"}}}'
	return head .. #body .. "\r\n\r\n" .. body
end

function response(status, _, body)
	local id, time = body:match('^{"data":{"document":{"_id":"post(%d+)".-"$date":(%d+)}')
	if status ~= 200 or id == nil or id ~= time then
		wrong = wrong + 1
	end
end

function done(summary)
	local errors = summary.errors
	print(string.format('{"requests":%d,"seconds":%.3f,"wrong":%d,"errors":%d}',
		summary.requests, summary.duration / 1e6, threads[1]:get("wrong"),
		errors.connect + errors.read + errors.write + errors.timeout))
end
