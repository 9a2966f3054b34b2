P = dict(cn=3,turn=.8,st0=.09,so0=.035,W=.9,stay=.45,care=1,t0=.045,ff=.02,go=1.5,far=.5,le=.5,k=2.2,e1=.2,ed=2.5,sec=.4)|dict(stay=.35,W=.93,g1=.25,sur=4,n0=.003,soft=0,t0=.07,g0=.15,pn=.9)
def p(name, default):
    return P.get(name, default)
