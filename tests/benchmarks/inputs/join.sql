create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i+1 from n where i<20000) insert into t select i, hex(i*7919%10007), i%97 from n;
create index tb on t(b);
select count(*), sum(x.c) from t x join t y on x.b=y.b where y.a%3=0 group by x.a%5 order by 2;
