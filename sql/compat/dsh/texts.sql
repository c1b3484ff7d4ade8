-- The text of a session. Every view here is empty unless content was loaded and is asked for.
-- One row per text, and per session for its title.

create schema if not exists dsh;

-- The text blocks of a message, joined. Before version 4, a tool's result wraps them in one more block.
create macro dsh.text_of(blocks) as
if(
    json_type(blocks) = 'VARCHAR',
    blocks ->> '$',
    array_to_string(
        [
            coalesce(block ->> 'text', array_to_string(block ->> '$.content[*].text', chr(10)))
            for block in json_extract(blocks, '$[*]') if (block ->> 'type') in ('text', 'tool-result')
        ],
        chr(10)
    )
);

-- Text on one line, cut to a length.
create macro dsh.headline(long_text, most_characters) as
regexp_replace(trim(regexp_replace(long_text, '\s+', ' ', 'g')), '^(.{' || most_characters || '}).+$', '\1…');

-- One row per event of a session's own that holds a title, a prompt, a reply, a todo list, or a tool's input or output.
create view dsh.texts as
with told as (
    select
        run_id, seq, node_id, body,
        case
            when type = 'session/title' then 'title'
            when type = 'subagent/descriptor' then 'label'
            when type = 'user/message' then 'prompt'
            when type = 'assistant/message' then 'reply'
            when type = 'todo/write' then 'todos'
            when type in ('tool/call', 'tool/code-dispatch-start', 'tool/ptc-dispatch-start') then 'input'
            when type in ('tool/result', 'tool/code-dispatch', 'tool/ptc-dispatch') then 'output'
        end as part
    from dsh.events
    join (select run_id, seq, body from base.content) using (run_id, seq)
    where details is not null
)

select
    run_id,
    seq,
    node_id,
    part,  -- `title`, `label` (a subagent's), `prompt`, `reply`, `todos`, `input` or `output`.
    case
        when part in ('title', 'label', 'todos') then body ->> part
        when part = 'input' then body ->> 'arguments'
        else dsh.text_of(coalesce(body -> '$.message.content', body -> 'content'))
    end as text  -- The text. A todo list and a tool's input are JSON.
from told
where part is not null;

-- One row per session that has text: its last title, else its label as a subagent, else its first prompt.
create view dsh.titles as
select
    run_id,
    coalesce(
        arg_max(text, seq) filter (where part = 'title'),
        arg_max(text, seq) filter (where part = 'label'),
        dsh.headline(arg_min(text, seq) filter (where part = 'prompt'), 200)
    ) as title  -- The session's title; null without content.
from dsh.texts
where part in ('title', 'label', 'prompt')
group by run_id;
